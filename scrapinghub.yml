# For `shub deploy PROJECT_ID`; see docs/zyte.md.
stack: scrapy:2.18-20260824
requirements:
  file: requirements-zyte.txt

# Rendering and browser logins need Chromium, and so the image that the Dockerfile builds:
# image: true
