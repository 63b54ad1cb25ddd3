# Prometheus rules. Evaluate them where the metrics of every cluster that shares the zone meet.
groups:
  - name: assay-dns
    rules:
      - alert: AssayDNSOwnerOrphaned
        expr: group by (root_domain, owner) (assay_dns_owner_seen) unless on (root_domain, owner) assay_dns_owner_alive
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.root_domain }} has entries of the owner {{ $labels.owner }}, which no operator reports alive."
          description: Make sure that no cluster has that DNSRecord, then remove the owner with assay orphans.
      - alert: AssayDNSOwnerUnpublished
        expr: group by (root_domain, owner, record) (assay_dns_owner_alive) unless on (root_domain, owner) assay_dns_owner_seen
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The DNSRecord {{ $labels.record }} is not seen under {{ $labels.root_domain }}."
          description: Its Ready condition says why.
