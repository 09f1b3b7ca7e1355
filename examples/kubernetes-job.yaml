# A health check over four nodes of 8 GPUs, with no MPI and no ssh. It needs Kubernetes 1.29, the
# image of packaging/Containerfile (see docs/installing.md), your site's RDMA resource, and a token:
#   kubectl create secret generic collbench --from-literal=token="$(openssl rand -hex 16)"
# The report is in the log of the pod with index 0.
#
# On nodes with no GPU it runs over Gloo. Drop --gpus, the resource limits, the capability and the
# volume, and set --min-busbw to suit the network. GLOO_SOCKET_IFNAME picks another interface than
# the one that leads to pod 0.
apiVersion: v1
kind: Service
metadata:
  name: collbench
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: collbench
---
apiVersion: batch/v1
kind: Job
metadata:
  name: collbench
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # With backoffLimit, the first pod to fail could have pod 0 deleted, and its log with it.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 1800
  template:
    spec:
      subdomain: collbench
      restartPolicy: Never
      containers:
        - name: collbench
          image: your-registry/collbench
          # --timeout covers the wait for pods that are still pulling the image. Hosts are named as
          # their pods are.
          #
          # Without RDMA, NCCL falls back to sockets, on which all nodes are equally slow. The limit
          # on pairs of nodes is there to catch that, and is for NICs of 200 Gb/s or more. The limit
          # inside a host is for NVLink.
          command: [collbench, health, --gpus, "8", --expect-hosts, "4",
                    --min-busbw, "host=200GB/s,pairs=10GB/s",
                    --budget, 10m, --timeout, 5m, --json, "-"]
          env:
            - name: RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - {name: WORLD_SIZE, value: "4"}
            - {name: MASTER_ADDR, value: collbench-0.collbench}
            - name: COLLBENCH_TOKEN
              valueFrom:
                secretKeyRef: {name: collbench, key: token}
          resources:
            limits:
              nvidia.com/gpu: 8
              rdma/your-device: 1
          securityContext:
            capabilities:
              # RDMA locks more memory than a container's usual limit.
              add: [IPC_LOCK]
          volumeMounts:
            - {name: shm, mountPath: /dev/shm}
      volumes:
        # NCCL needs more than a container's usual 64 MB.
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
