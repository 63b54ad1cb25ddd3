<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="assay 20260304-100000-0a1b2c3d" tests="16" failures="1" errors="3" time="50.000">
  <testsuite name="assay run" tests="1" failures="0" errors="1" skipped="0" time="0.000" timestamp="2026-03-04T10:00:00">
    <testcase classname="assay run" name="completed">
      <error message="inconclusive: scenario scaling left no evidence">scenario scaling left no evidence</error>
    </testcase>
  </testsuite>
  <testsuite name="cluster" tests="6" failures="0" errors="0" skipped="0" time="40.000" timestamp="2026-03-04T10:00:06">
    <testcase classname="cluster" name="members.healthy">
      <system-out>expected: what members.healthy expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="cluster" name="image.running-digest">
      <system-out>expected: what image.running-digest expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="cluster" name="inputs.unchanged">
      <system-out>expected: what inputs.unchanged expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="cluster" name="logs.no-secrets">
      <system-out>expected: what logs.no-secrets expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="cluster" name="operator.no-crash">
      <system-out>expected: what operator.no-crash expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="cluster" name="cleanup.complete">
      <system-out>expected: what cleanup.complete expects&#xA;observed: what it saw</system-out>
    </testcase>
  </testsuite>
  <testsuite name="chaos" tests="9" failures="1" errors="2" skipped="1" time="40.000" timestamp="2026-03-04T10:00:06">
    <testcase classname="chaos" name="fault.took-effect">
      <error message="inconclusive: what it saw">expected: what fault.took-effect expects&#xA;observed: what it saw</error>
    </testcase>
    <testcase classname="chaos" name="history.no-lost-write">
      <failure message="2 are missing:\nkey 17\nkey 18">expected: all 812 acknowledged writes are present&#xA;observed: 2 are missing:&#xA;key 17&#xA;key 18</failure>
    </testcase>
    <testcase classname="chaos" name="backup.restores">
      <skipped message="what it saw"></skipped>
    </testcase>
    <testcase classname="chaos" name="image.running-digest">
      <system-out>expected: what image.running-digest expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="chaos" name="inputs.unchanged">
      <system-out>expected: what inputs.unchanged expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="chaos" name="logs.no-secrets">
      <system-out>expected: what logs.no-secrets expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="chaos" name="operator.no-crash">
      <system-out>expected: what operator.no-crash expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="chaos" name="cleanup.complete">
      <system-out>expected: what cleanup.complete expects&#xA;observed: what it saw</system-out>
    </testcase>
    <testcase classname="chaos" name="completed">
      <error message="inconclusive: interrupted">interrupted</error>
    </testcase>
  </testsuite>
</testsuites>
