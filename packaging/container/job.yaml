# An agent that runs unattended under cowl. docs/ci.md lists what the cluster must provide.
apiVersion: batch/v1
kind: Job
metadata:
  name: cowl-agent
spec:
  backoffLimit: 0
  activeDeadlineSeconds: 3900
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # Time to write the artifacts after SIGTERM.
      terminationGracePeriodSeconds: 120
      # The pod gets a user namespace, which an unmasked /proc requires.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
      containers:
        - name: agent
          image: registry.example.org/cowl-job:latest
          args: [--timeout, 1h, --, claude, --dangerously-skip-permissions, -p, Make the failing tests pass]
          env:
            - name: REPOSITORY
              value: https://git.example.org/team/project.git
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: {name: agent, key: api-key}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            # The runtime's default profiles forbid user namespaces and mounts. The jail has a filter of its own.
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            # The kernel refuses the jail a /proc while parts of the container's are masked.
            procMount: Unmasked
          resources:
            limits:
              memory: 4Gi
              # The name under which your device plugin offers /dev/fuse.
              devices.example.org/fuse: 1
          volumeMounts:
            - {name: artifacts, mountPath: /artifacts}
      volumes:
        - name: artifacts
          persistentVolumeClaim: {claimName: cowl-artifacts}
