# Any image with micromamba and a shell will do.
ARG BASE=mambaorg/micromamba:2.3.3

FROM ${BASE} AS builder
USER 0
WORKDIR /src
COPY environment.yml .
# The compiler's packages are named after the machine, and x86_64 is "64" there.
RUN sed -e '/^$/,$d' -e "s/_linux-64=/_linux-$(uname -m | sed s/x86_//)=/" environment.yml >/tmp/build.yml \
 && micromamba create --yes --quiet --prefix /tools --file /tmp/build.yml \
 && micromamba clean --yes --quiet --force-pkgs-dirs
ENV PATH=/tools/bin:$PATH \
    PKG_CONFIG_PATH=/tools/lib/pkgconfig:/tools/share/pkgconfig
COPY meson.* ./
COPY src src
# The public CAs serve kubeconfigs that name no CA of their own.
RUN target=$(uname -m)-conda-linux-gnu \
 && CXX=$target-g++ AR=$target-ar meson setup build -Dstatic=true -Dtests=false \
 && ninja -C build leasehold \
 && install -D build/leasehold /image/usr/local/bin/leasehold \
 && mkdir -p /image/etc/ssl/certs \
 && sed -n '/-BEGIN/,/-END/p' /tools/ssl/cacert.pem >/image/etc/ssl/certs/ca-certificates.crt

# `./dev package` reads this stage too, for the image that it assembles.
FROM scratch
LABEL org.opencontainers.image.title=leasehold \
      org.opencontainers.image.description="Holds a Kubernetes Lease for its pod"
COPY --from=builder /image /
ENV PATH=/usr/local/bin SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
# A number, so that the kubelet can verify runAsNonRoot. Any other uid works too.
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/leasehold"]
CMD ["run"]
