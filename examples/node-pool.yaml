# Autoscaled nodes draw on the addresses tagged pool=crawlers, and take no workload until they hold one.
apiVersion: elasticip.eks/v1
kind: EipClaim
metadata:
  name: crawlers
  namespace: eip-system
spec:
  target:
    nodes:
      matchLabels: {role: crawler}
  addresses:
    matchTags: {pool: crawlers}
  node:
    readyLabel: example.com/has-eip
    startupTaint: example.com/no-eip
  failover:
    # The pods of a draining node still use its address.
    onLeaving: Keep
