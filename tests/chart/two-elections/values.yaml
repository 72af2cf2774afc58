orders:
  lease: {name: orders}
  serviceAccount: {name: shop, create: true}
backups:
  lease: {name: backups}
  serviceAccount: {name: shop}
  listen: 127.0.0.1:4050
  urlVariable: LEASEHOLD_BACKUPS_URL

nodeSelector: {}
app:
  name: app
  image: localhost/app
