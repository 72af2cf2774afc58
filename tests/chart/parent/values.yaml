replicas: 2
nodeSelector: {}
app:
  name: app
  image: localhost/app
