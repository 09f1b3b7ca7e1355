# A health check over four nodes of 8 GPUs, with no MPI and no ssh. It needs an image that holds
# collbench and NCCL, and a token:
#   kubectl create secret generic collbench --from-literal=token="$(openssl rand -hex 16)"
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
  backoffLimit: 0
  template:
    spec:
      subdomain: collbench
      restartPolicy: Never
      containers:
        - name: collbench
          image: your-image
          # The budget includes the wait for the other pods. Hosts are named as their pods are.
          command: [collbench, health, --gpus, "8", --budget, 5m, --timeout, 3m, --json, "-"]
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
