name: Release
on:
  push: {tags: ["v*"]}
permissions: {}
concurrency: {group: release, cancel-in-progress: false}
jobs:
  image:
    name: Publish the image
    runs-on: ubuntu-latest
    permissions:
      contents: read # the checkout
      packages: write # the image
    steps:
      - uses: actions/checkout@11bd71901bbe5b1630ceea73d27597364c9af683 # v4.2.2
        with: {persist-credentials: false}
      - name: Build, check the version, and push
        env:
          TOKEN: ${{ github.token }}
          CONTAINER_REGISTRY: ${{ vars.CONTAINER_REGISTRY }}
        run: |
          registry=${CONTAINER_REGISTRY:?Set this repository variable to the host of the container registry.}
          image="$registry/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}"
          docker build --tag "$image" --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          test "$(docker run --rm "$image" --version)" = "cadre-audit ${GITHUB_REF_NAME#v}"
          docker login "$registry" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$image"
          echo "uses: docker://$(docker inspect --format '{{index .RepoDigests 0}}' "$image")" >>"$GITHUB_STEP_SUMMARY"
