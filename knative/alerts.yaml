# Prometheus alert rules. components/monitoring holds the same as a PrometheusRule, and docs/monitoring.md explains them.
groups:
  - name: meshwright
    rules:
      # It looks back a day, since a function that gets no pings scales to zero and takes its series along.
      - alert: MeshwrightStoppedReconciling
        expr: time() - max by (reconciler) (max_over_time(meshwright_last_sweep_timestamp_seconds[1d])) > 900
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.reconciler }} has completed no sweep in 15 minutes"
          description: Changes to policies may not be in force. Run `meshwright doctor`.

      - alert: MeshwrightSweepsStuck
        expr: max by (reconciler) (meshwright_sweep_stuck_scopes) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The sweeps of {{ $labels.reconciler }} keep failing or running out of time"
          description: Lost events and failed writes are not repaired in those scopes. The log names each, under "scope failed" or "scope not finished in time".

      - alert: MeshwrightNotScraped
        expr: absent_over_time(meshwright_last_sweep_timestamp_seconds[20m])
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: No Meshwright function has been scraped in 20 minutes
          description: The functions are down, or Prometheus cannot reach them. Run `meshwright doctor`.

      - alert: MeshwrightEventsFailing
        expr: sum by (function) (increase(meshwright_events_total{outcome="failed"}[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.function }} keeps failing to handle events"
          description: Its log has the cause, under "event failed".

      - alert: MeshwrightWritesRefused
        expr: sum by (reconciler, kind) (increase(meshwright_writes_total{outcome=~"refused|undone"}[15m])) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "Writes of {{ $labels.kind }} by {{ $labels.reconciler }} keep being refused or undone"
          description: "`kubectl get events -A -l meshwright.io/reconciler={{ $labels.reconciler }}` says which, and why."

      # A settled cluster has no writes, and a function that is fought makes about ten a minute. Pods come and go.
      - alert: MeshwrightNeverSettles
        expr: sum by (reconciler, kind) (increase(meshwright_writes_total{outcome="written",kind!="Pod"}[5m])) > 40
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.reconciler }} has been writing {{ $labels.kind }} without pause for 30 minutes"
          description: Another controller, or another revision, may be writing the same objects. Run `meshwright doctor`.

      - alert: MeshwrightReviewsFailing
        expr: sum by (function) (increase(meshwright_review_duration_seconds_count{outcome="failed"}[5m])) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "The webhook of {{ $labels.function }} keeps failing"
          description: The API server refuses these writes, or admits them unchanged. The log has the cause, under "review failed".

      - alert: MeshwrightNotRegistering
        expr: time() - max by (function) (max_over_time(meshwright_last_registration_timestamp_seconds[1d])) > 300
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The registrar of {{ $labels.function }} has stopped"
          description: A policy on a further kind is not in force, and the webhook's path is not replaced. Run `meshwright doctor`.

      - alert: MeshwrightReviewsSlow
        expr: histogram_quantile(0.99, sum by (function, le) (rate(meshwright_review_duration_seconds_bucket[5m]))) > 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "More than 1% of the reviews of {{ $labels.function }} take over a second"
          description: Look for a policy with slow CUE or a slow HTTP reference.

      # Zero stands for no stored token.
      - alert: MeshwrightTokenExpired
        expr: min(meshwright_token_expiry_timestamp_seconds > 0) < time()
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A policy's token has expired and was not renewed
          description: "`kubectl get events -A -l meshwright.io/reconciler=policy-tokens` names the policy."

      - alert: MeshwrightSendersRefused
        expr: sum by (status) (increase(meshwright_refused_senders_total[15m])) > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "Senders keep being refused with HTTP {{ $labels.status }}"
          description: Knative's authentication-oidc flag is off, or something else is posting. The log has each refusal.
