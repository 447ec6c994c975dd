# Build from the repository's root: docker build -f deploy/tunnel/Dockerfile -t spanglass-tunnel .

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY . .
ARG TARGETARCH
ARG VERSION=""
ENV CGO_ENABLED=0 GOARCH=$TARGETARCH
RUN go build -trimpath -ldflags "-s -w -X example.com/spanglass/internal/version.release=$VERSION" -o /out/ ./cmd/spanglass-tunnel

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/spanglass-tunnel /
USER 65532:65532
ENTRYPOINT ["/spanglass-tunnel"]
