# Build from the repository's root: docker build -f deploy/Dockerfile -t spanglass .
# Only stages on the builder's own platform run anything, so --platform linux/arm64 needs no emulator.

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION=""
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH
RUN go build -trimpath -ldflags "-s -w -X example.com/spanglass/internal/version.release=$VERSION" -o /out/ ./cmd/spanglass

FROM build AS build-demo
RUN go build -trimpath -o /out/ ./dev/demo/cmd/load

FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS worker
COPY dev/scripts/fetch-worker /
ARG TARGETARCH
# Status 3 says that there is no worker for this platform. All but code mode works without one.
RUN mkdir /out && { /fetch-worker "linux/$TARGETARCH" /out || [ $? = 3 ]; }

# The code worker links glibc, so the base cannot be empty.
# The platform is named because Buildah 1.28 would keep that of the stage before.
FROM --platform=$TARGETPLATFORM debian:bookworm-slim AS server
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/spanglass /usr/local/bin/
COPY --from=worker /out/ /usr/local/bin/
COPY deploy/monty.LICENSE /usr/share/doc/monty/copyright
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["spanglass"]
CMD ["serve"]

FROM server AS demo
COPY --from=build-demo /out/load /usr/local/bin/
COPY --chmod=755 deploy/compose/demo/setup /usr/local/bin/
ENTRYPOINT ["setup"]

# The last stage is what a plain build makes.
FROM server
