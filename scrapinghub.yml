# For `shub deploy PROJECT_ID`; see docs/zyte.md. The image is built from the Dockerfile.
image: true
