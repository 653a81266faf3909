# Two addresses, attached to nothing, to put on an allow-list today. Add a target when the workload is ready.
apiVersion: elasticip.eks/v1
kind: EipClaim
metadata:
  name: reserved
  namespace: default
spec:
  addresses:
    allocate:
      count: 2
      tags: {team: payments}
