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
          docker build --file deploy/Dockerfile --build-arg "VERSION=$version" --tag "$IMAGE:$version" .
          docker run --rm "$IMAGE:$version" version
          docker run --rm --entrypoint monty "$IMAGE:$version" --version
          docker build --file deploy/tunnel/Dockerfile --build-arg "VERSION=$version" --tag "$IMAGE-tunnel:$version" .
          docker run --rm "$IMAGE-tunnel:$version" --version
          docker push "$IMAGE:$version"
          docker push "$IMAGE-tunnel:$version"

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
          helm package deploy/helm/spanglass deploy/helm/spanglass-tunnel --version "$version" --app-version "$version" --destination dist
          cd dist && sha256sum "spanglass-$version.tgz" "spanglass-tunnel-$version.tgz" >>SHA256SUMS
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --verify-tag --generate-notes
