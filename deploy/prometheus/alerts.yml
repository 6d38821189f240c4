# The agent has already weighed each hint over time, so these hold no thresholds. Only a node's own fault is critical.
groups:
  - name: gpuwhy
    rules:
      # Jobs come and go on a faulty GPU, and the alert stays the same one. container-lost-gpu is the agent's own trouble.
      - alert: GpuHardwareFault
        expr: max without (job_id) (gpuwhy_hint{hardware="true", severity="critical", rule!="container-lost-gpu"})
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.gpu }} GPU {{ . }}{{ end }}: {{ $labels.rule }}"
          description: "Take the node out of service. `gpuwhy rules {{ $labels.rule }}` gives the remedy."

      - alert: GpuHardwareDegraded
        expr: max without (job_id) (gpuwhy_hint{hardware="true", severity="warning"})
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.gpu }} GPU {{ . }}{{ end }}: {{ $labels.rule }}"
          description: "The node works, but not as it should. `gpuwhy rules {{ $labels.rule }}` gives the remedy."

      # One alert for a job, however many GPUs it has.
      - alert: GpuJobHeldBack
        expr: max without (gpu, uuid, severity) (gpuwhy_hint{hardware="false", severity=~"warning|critical"})
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ with $labels.job_id }}{{ . }} on {{ end }}{{ $labels.instance }}: {{ $labels.rule }}"
          description: "This is for the job's owner. `gpuwhy rules {{ $labels.rule }}` gives the remedy."

      # No hint is not good news in these three cases.
      - alert: GpuwhyAgentDown
        expr: up{job="gpuwhy"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }}: the agent cannot be scraped"

      - alert: GpuwhyCannotTell
        expr: |
          max without (status) (gpuwhy_verdict{status="unknown"}) == 1
          or max without (rule, category, severity, hardware) (gpuwhy_hint{rule="container-lost-gpu"})
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }}: the agent has no verdict; run `gpuwhy doctor` there"

      - alert: GpuwhySourceUnreadable
        expr: max without (state) (gpuwhy_source_state{state=~"denied|failed|hung"}) == 1
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.instance }}: the agent cannot read {{ $labels.source }}; run `gpuwhy doctor` there"
