# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a fault of the node pages after a minute, and stays one alert as jobs change
    interval: 1m
    input_series:
      - series: gpuwhy_hint{instance="a", rule="gpu-lost", hardware="true", severity="critical", gpu="3", job_id="slurm/1"}
        values: 1 1 stale
      - series: gpuwhy_hint{instance="a", rule="gpu-lost", hardware="true", severity="critical", gpu="3", job_id="slurm/2"}
        values: _ _ 1 1 stale
    alert_rule_test:
      - { eval_time: 0m, alertname: GpuHardwareFault, exp_alerts: [] }
      - eval_time: 2m
        alertname: GpuHardwareFault
        exp_alerts:
          - exp_labels: { instance: a, rule: gpu-lost, hardware: "true", severity: critical, gpu: "3" }
            exp_annotations:
              summary: "a GPU 3: gpu-lost"
              description: Take the node out of service. `gpuwhy rules gpu-lost` gives the remedy.
      - { eval_time: 4m, alertname: GpuHardwareFault, exp_alerts: [] }

  - name: a lasting warning alerts, and a passing one or a note does not
    interval: 1m
    input_series:
      - series: gpuwhy_hint{instance="a", rule="rdma-link-health", hardware="true", severity="warning"}
        values: 1x20
      - series: gpuwhy_hint{instance="b", rule="confirmed-throttle", hardware="true", severity="warning", gpu="0"}
        values: 1x5 stale 1x10
      - series: gpuwhy_hint{instance="c", rule="confirmed-throttle", hardware="true", severity="info", gpu="0"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 12m, alertname: GpuHardwareFault, exp_alerts: [] }
      - eval_time: 12m
        alertname: GpuHardwareDegraded
        exp_alerts:
          - exp_labels: { instance: a, rule: rdma-link-health, hardware: "true", severity: warning }
            exp_annotations:
              summary: "a: rdma-link-health"
              description: The node works, but not as it should. `gpuwhy rules rdma-link-health` gives the remedy.

  - name: a job's trouble is one note, and never a page
    interval: 1m
    input_series:
      - series: gpuwhy_hint{instance="a", rule="collective-stall", hardware="false", severity="critical", gpu="0", job_id="pod/x"}
        values: 1x40
      - series: gpuwhy_hint{instance="a", rule="collective-stall", hardware="false", severity="critical", gpu="1", job_id="pod/x"}
        values: 1x40
    alert_rule_test:
      - { eval_time: 35m, alertname: GpuHardwareFault, exp_alerts: [] }
      - { eval_time: 29m, alertname: GpuJobHeldBack, exp_alerts: [] }
      - eval_time: 35m
        alertname: GpuJobHeldBack
        exp_alerts:
          - exp_labels: { instance: a, rule: collective-stall, hardware: "false", severity: info, job_id: pod/x }
            exp_annotations:
              summary: "pod/x on a: collective-stall"
              description: This is for the job's owner. `gpuwhy rules collective-stall` gives the remedy.

  - name: silence and blindness are told from health
    interval: 1m
    input_series:
      - { series: 'up{job="gpuwhy", instance="a"}', values: 0x40 }
      - { series: 'up{job="gpuwhy", instance="b"}', values: 1x40 }
      - { series: 'up{job="other", instance="c"}', values: 0x40 }
      - { series: 'gpuwhy_verdict{instance="b", status="unknown"}', values: 1x40 }
      - { series: 'gpuwhy_verdict{instance="d", status="unknown"}', values: 0x40 }
      - { series: 'gpuwhy_source_state{instance="d", source="kernel-log", state="denied"}', values: 1x40 }
      - { series: 'gpuwhy_source_state{instance="d", source="nvml", state="denied"}', values: 0x40 }
      - { series: 'gpuwhy_source_state{instance="d", source="drm", state="absent"}', values: 1x40 }
    alert_rule_test:
      - eval_time: 35m
        alertname: GpuwhyAgentDown
        exp_alerts:
          - exp_labels: { job: gpuwhy, instance: a, severity: warning }
            exp_annotations: { summary: "a: the agent cannot be scraped" }
      - eval_time: 35m
        alertname: GpuwhyCannotTell
        exp_alerts:
          - exp_labels: { instance: b, severity: warning }
            exp_annotations: { summary: "b: the agent has no verdict; run `gpuwhy doctor` there" }
      - eval_time: 35m
        alertname: GpuwhySourceUnreadable
        exp_alerts:
          - exp_labels: { instance: d, source: kernel-log, severity: info }
            exp_annotations: { summary: "d: the agent cannot read kernel-log; run `gpuwhy doctor` there" }

  - name: an agent that has lost its access takes no node out of service
    interval: 1m
    input_series:
      - series: gpuwhy_hint{instance="a", rule="container-lost-gpu", category="stability", hardware="true", severity="critical"}
        values: 1x20
    alert_rule_test:
      - { eval_time: 15m, alertname: GpuHardwareFault, exp_alerts: [] }
      - eval_time: 15m
        alertname: GpuwhyCannotTell
        exp_alerts:
          - exp_labels: { instance: a, severity: warning }
            exp_annotations: { summary: "a: the agent has no verdict; run `gpuwhy doctor` there" }
