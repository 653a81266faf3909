# An address on a network interface that something else manages, such as Multus.
apiVersion: elasticip.eks/v1
kind: EipClaim
metadata:
  name: media
  namespace: eip-system
spec:
  target:
    networkInterface:
      id: eni-0123456789abcdef0
