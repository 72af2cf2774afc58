replicas: 2
nodeSelector: {}
shareProcessNamespace: false
app:
  name: app
  image: localhost/app
