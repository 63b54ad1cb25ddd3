# For 'promtool test rules'.
rule_files: [dns.yaml]
tests:
  - name: several records, with two replicas of one operator
    interval: 1m
    input_series:
      - {series: 'assay_dns_owner_seen{pod="1",root_domain="db.example",owner="a"}', values: 1x60}
      - {series: 'assay_dns_owner_seen{pod="1",root_domain="db.example",owner="b"}', values: 1x40 stale}
      - {series: 'assay_dns_owner_seen{pod="2",root_domain="db.example",owner="a"}', values: 1x60}
      - {series: 'assay_dns_owner_seen{pod="2",root_domain="db.example",owner="b"}', values: 1x40 stale}
      - {series: 'assay_dns_owner_seen{pod="1",root_domain="eu.example",owner="c"}', values: 1x60}
      - {series: 'assay_dns_owner_alive{pod="1",root_domain="db.example",owner="a",record="shop/a"}', values: 1x60}
      - {series: 'assay_dns_owner_alive{pod="2",root_domain="db.example",owner="a",record="shop/a"}', values: 1x60}
      - {series: 'assay_dns_owner_alive{pod="1",root_domain="db.example",owner="b",record="shop/b"}', values: 1x20 stale}
      - {series: 'assay_dns_owner_alive{pod="2",root_domain="db.example",owner="b",record="shop/b"}', values: 1x20 stale}
      - {series: 'assay_dns_owner_alive{pod="1",root_domain="eu.example",owner="c",record="shop/c"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: AssayDNSOwnerOrphaned}
      - {eval_time: 35m, alertname: AssayDNSOwnerOrphaned}
      - eval_time: 38m
        alertname: AssayDNSOwnerOrphaned
        exp_alerts: &orphan
          - exp_labels: {severity: warning, root_domain: db.example, owner: b}
            exp_annotations:
              summary: db.example has entries of the owner b, which no operator reports alive.
              description: Make sure that no cluster has that DNSRecord, then remove the owner with assay orphans.
      - {eval_time: 38m, alertname: AssayDNSOwnerUnpublished}
      - {eval_time: 42m, alertname: AssayDNSOwnerOrphaned}

  - name: two clusters, of which one loses its operator
    interval: 1m
    input_series:
      - {series: 'assay_dns_owner_seen{cluster="east",root_domain="db.example",owner="a"}', values: 1x60}
      - {series: 'assay_dns_owner_seen{cluster="east",root_domain="db.example",owner="b"}', values: 1x60}
      - {series: 'assay_dns_owner_seen{cluster="west",root_domain="db.example",owner="a"}', values: 1x20 stale}
      - {series: 'assay_dns_owner_seen{cluster="west",root_domain="db.example",owner="b"}', values: 1x20 stale}
      - {series: 'assay_dns_owner_alive{cluster="east",root_domain="db.example",owner="a",record="shop/db"}', values: 1x60}
      - {series: 'assay_dns_owner_alive{cluster="west",root_domain="db.example",owner="b",record="shop/db"}', values: 1x20 stale}
    alert_rule_test:
      - {eval_time: 20m, alertname: AssayDNSOwnerOrphaned}
      - {eval_time: 20m, alertname: AssayDNSOwnerUnpublished}
      - {eval_time: 40m, alertname: AssayDNSOwnerOrphaned, exp_alerts: *orphan}

  - name: as many owners are seen as are alive, but not the same
    interval: 1m
    input_series:
      - {series: 'assay_dns_owner_seen{root_domain="db.example",owner="b"}', values: 1x60}
      - {series: 'assay_dns_owner_alive{root_domain="db.example",owner="new",record="shop/b"}', values: 1x60}
    alert_rule_test:
      - {eval_time: 20m, alertname: AssayDNSOwnerOrphaned, exp_alerts: *orphan}
      - eval_time: 20m
        alertname: AssayDNSOwnerUnpublished
        exp_alerts:
          - exp_labels: {severity: warning, root_domain: db.example, owner: new, record: shop/b}
            exp_annotations:
              summary: The DNSRecord shop/b is not seen under db.example.
              description: Its Ready condition says why.
