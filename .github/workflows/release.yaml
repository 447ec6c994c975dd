# A tag such as v1.2.3 is tested, built and published. docs/development/releasing.md names the settings that this needs.
name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run
        # The runner's AppArmor denies chromium its sandbox.
        env: {SPANGLASS_CHROMIUM: google-chrome}

  image:
    needs: test
    runs-on: ubuntu-24.04
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v4
      # Only to try the arm64 images. Building them needs no emulator.
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Sign in to the registry
        env:
          REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          : "${IMAGE:?set the repository variable IMAGE}"
          docker login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
      - name: Build, try and push
        run: |
          version=${GITHUB_REF_NAME#v}
          build() { docker buildx build --build-arg "VERSION=$version" "$@" .; }
          for platform in linux/amd64 linux/arm64; do
            build --platform $platform --file deploy/Dockerfile --load --tag server
            build --platform $platform --file deploy/tunnel/Dockerfile --load --tag tunnel
            docker run --rm --platform $platform server version
            docker run --rm --platform $platform --entrypoint monty server --version
            docker run --rm --platform $platform tunnel --version
          done
          build --platform linux/amd64,linux/arm64 --file deploy/Dockerfile --push --tag "$IMAGE:$version"
          build --platform linux/amd64,linux/arm64 --file deploy/tunnel/Dockerfile --push --tag "$IMAGE-tunnel:$version"

  release:
    needs: image
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - uses: azure/setup-helm@v4
      - name: Build the programs, the packages and the charts
        run: |
          version=${GITHUB_REF_NAME#v}
          make dist "VERSION=$version" "DIST_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME"
          for archive in dist/spanglass_*.tar.gz; do
            tar -tzf "$archive" monty # make dist only warns of a server without its worker
          done
          helm package deploy/helm/spanglass deploy/helm/spanglass-tunnel --version "$version" --app-version "$version" --destination dist
          cd dist && sha256sum "spanglass-$version.tgz" "spanglass-tunnel-$version.tgz" >>SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
