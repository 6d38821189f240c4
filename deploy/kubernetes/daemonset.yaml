# The agent on every GPU node. It asks the API server nothing. Make its token once this is applied:
#   kubectl -n gpuwhy create secret generic gpuwhy-token --from-literal=token="$(openssl rand -hex 32)"
apiVersion: v1
kind: Namespace
metadata:
  name: gpuwhy
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: gpuwhy
  namespace: gpuwhy
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: gpuwhy
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpuwhy
    spec:
      # For AMD or Intel cards, drop the runtime class and select your own nodes.
      runtimeClassName: nvidia
      nodeSelector:
        nvidia.com/gpu.present: "true"
      # A node that is tainted for its faults is the one to watch.
      tolerations:
        - operator: Exists
      # Drivers name processes by the host's pids.
      hostPID: true
      automountServiceAccountToken: false
      enableServiceLinks: false
      containers:
        - name: agent
          image: localhost/gpuwhy:latest # yours, built from the Containerfile
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --sysroot=/host
            - --listen=0.0.0.0:9477
            - --token-file=/etc/gpuwhy/token
            - --host-name=$(NODE_NAME)
            # - --dcgm-names
          env:
            - { name: NODE_NAME, valueFrom: { fieldRef: { fieldPath: spec.nodeName } } }
            # Sees every GPU, and takes none from the scheduler.
            - { name: NVIDIA_VISIBLE_DEVICES, value: all }
            - { name: NVIDIA_DRIVER_CAPABILITIES, value: utility }
          ports:
            - { name: http, containerPort: 9477 }
          # Not /healthz: that fails when a driver hangs, which a restart does not cure and the agent should report.
          livenessProbe:
            httpGet: { path: /health, port: http }
            periodSeconds: 30
            timeoutSeconds: 10
          resources:
            requests: { cpu: 20m, memory: 64Mi }
            limits: { memory: 256Mi }
          securityContext:
            # Nothing less lets a pod open /dev/kmsg, or the device files of GPUs that it was not given.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: token, mountPath: /etc/gpuwhy, readOnly: true }
            - { name: proc, mountPath: /host/proc, readOnly: true }
            - { name: sys, mountPath: /host/sys, readOnly: true }
            - { name: dev, mountPath: /host/dev, readOnly: true }
            # Only the links' names are read. They give each container's pod, namespace and name.
            - { name: pod-names, mountPath: /host/var/log/containers, readOnly: true }
            - { name: allocations, mountPath: /host/var/lib/kubelet/device-plugins, readOnly: true }
      volumes:
        - { name: token, secret: { secretName: gpuwhy-token, defaultMode: 256 } } # 0400
        - { name: proc, hostPath: { path: /proc } }
        - { name: sys, hostPath: { path: /sys } }
        - { name: dev, hostPath: { path: /dev } }
        - { name: pod-names, hostPath: { path: /var/log/containers } }
        - { name: allocations, hostPath: { path: /var/lib/kubelet/device-plugins } }
