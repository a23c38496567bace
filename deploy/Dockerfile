# From the root of the checkout: docker build -f deploy/Dockerfile -t pinot-router .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/broker ./cmd/broker && mkdir /out/data

# The binary is static and carries its time zones, so it needs nothing but authorities to trust.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/LICENSE /LICENSE
COPY --from=build /out/broker /usr/local/bin/broker
# A new named volume takes its owner from this directory.
COPY --from=build --chown=65532:65532 /out/data /var/lib/pinot-router
USER 65532:65532
# Loopback, the default, cannot be reached from outside a container. This wins over a config file; --listen wins over it.
ENV PINOT_ROUTER_LISTEN=:8099
EXPOSE 8099
ENTRYPOINT ["/usr/local/bin/broker"]
CMD ["serve"]
