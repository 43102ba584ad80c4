# A custom image for Zyte's Scrapy Cloud, with Chromium for `fetch.render`. See docs/zyte.md.
FROM python:3.12-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends chromium \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY requirements*.txt ./
RUN pip install --no-cache-dir -r requirements.txt -r requirements-deploy.txt \
    scrapinghub-entrypoint-scrapy==0.18.1 scrapy-playwright==0.0.48 playwright==1.66.1

COPY . .
RUN pip install --no-cache-dir --no-deps .

ENV SCRAPY_SETTINGS_MODULE=crawlpolicy.settings
