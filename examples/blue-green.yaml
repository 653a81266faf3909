# The same claim goes in both clusters. The address's tags decide which of them may use it.
apiVersion: elasticip.eks/v1
kind: EipClaim
metadata:
  name: partner-egress
  namespace: eip-system
spec:
  target:
    nodes:
      matchLabels: {role: egress}
  addresses:
    existing: [203.0.113.7]
