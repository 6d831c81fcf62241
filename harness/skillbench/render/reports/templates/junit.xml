<?xml version="1.0" encoding="UTF-8"?>
{% set totals %}tests="{{ cases|length }}" failures="{{ elements.count('failure') }}" errors="{{ elements.count('error') }}"{% endset %}
<testsuites name="skillbench" {{ totals }}>
  <testsuite name="skillbench" {{ totals }} skipped="{{ elements.count('skipped') }}" time="0" timestamp="{{ plan.created_at.strftime('%Y-%m-%dT%H:%M:%S') }}">
    <properties>
      <property name="run_id" value="{{ plan.run_id }}"/>
    </properties>
    {% for case in cases %}
    <testcase classname="skillbench" name="{{ case.name }}" time="0">
      {% if case.element == "skipped" %}
      <skipped message="Expected not to pass. {{ case.gate.reason }}"/>
      {% elif case.element %}
      <{{ case.element }} type="{{ case.gate.outcome }}" message="{{ case.gate.problems[0] if case.gate.problems else case.gate.reason }}">{{ case.details }}</{{ case.element }}>
      {% endif %}
      {# Jenkins and GitLab attach whatever file a line of output names between double brackets. #}
      <system-out>{{ case.details.replace("[[", "[ [") }}</system-out>
    </testcase>
    {% endfor %}
  </testsuite>
</testsuites>
