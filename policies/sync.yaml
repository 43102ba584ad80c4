# Keeps a folder of Markdown files in step with one site:
#
#   scrapy crawl site -a policy=policies/sync.yaml -a site=https://example.com
#
# Run it again whenever you like: only what has changed is downloaded and written.

# Runs, the map and the documents belong to the name, so each site has its own.
name: "sync:${site}"

seeds:
  # The start page. Links are followed on its host only, and robots.txt is always obeyed.
  - kind: static_list
    params:
      urls: ["${site}"]
  # The site's sitemaps, if it has any: those that robots.txt names, else /sitemap.xml.
  - kind: sitemap
    params:
      urls: ["${site}"]
      discover: true

# What the documents are for: search, ai-input or ai-train. A site may say no to it.
# purpose: ai-input

sync:
  # The folder, relative to this file; change it with -a dir=/srv/knowledge.
  dir: "${dir:-documents}"
  # The main content is found automatically. Where that keeps too much or too little:
  #   select: [".post-body"]
  #   drop: [".cookie-banner", ".related-posts"]
  # Keep one file for a page that has several URLs.
  # duplicates: merge
  # Turn PDF and Word files into Markdown too. It needs the `documents` extra.
  # convert: [pdf, docx]
  # A page that is gone loses its file. A larger removal than this waits for `crawlpolicy prune`.
  max_prune: 20%

# To sync a part of the site, or to request each page at most once a day:
#
# filters:
#   # The most pages in one run, so that even an endless site ends. The summary says if it is reached.
#   - kind: budget
#     params: {by: run, limit: 100000}
#   - kind: url_patterns
#     params:
#       deny: [{pathname: /tag/*}]
#   - kind: recrawl
#     params: {minimum_delay: 24h}

mutators:
  # Tracking parameters would give one page many files.
  - kind: sanitize
    params:
      drop_params: ["utm_*", gclid, dclid, gbraid, wbraid, fbclid, msclkid, mc_cid, mc_eid]

# To end a run in error once it has taken this long:
#
# schedule:
#   deadline: 6h

# Tell those who read the server's log how to reach you: a URL or an e-mail address.
#
# fetch:
#   contact: you@example.com

impact:
  # Requests in flight to one host at once; change it with -a concurrency=8.
  - site: "*"
    concurrency: ${concurrency:-3}
