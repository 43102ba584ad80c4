# Warms a site's page cache from its sitemap, and proves it with a second request:
#
#   scrapy crawl site -a policy=policies/warm.yaml -a site=https://example.com
#
# Stop it whenever you like: the same command resumes it.

# Runs, the map and the blocklist belong to the name, so each site has its own.
name: "warm:${site}"

seeds:
  # The sitemaps that robots.txt names, else /sitemap.xml. Only their entries are fetched.
  - kind: sitemap
    params:
      urls: ["${site}"]
      follow_links: false
      # For a site in several languages, take each entry's hreflang alternates too:
      # alternates: true
  # The pages that visitors ask for most, warmed before all others:
  # - kind: access_log
  #   params: {file: "/var/log/nginx/access.log*", site: "${site}", top: 500}

# filters:
#   # The most pages in one run, so that even an endless site ends. The summary says if it is reached.
#   - kind: budget
#     params: {by: run, limit: 100000}

# Requests look like a browser's, so that visitors get the copies that this run puts in the cache.
cache:
  # Request it again after a miss: only that tells a warmed page from one that is never cached.
  verify: true
  # Sitemaps leave out the second and later pages of a list.
  # pagination: true
  # The styles, scripts, images and fonts that pages load from this site.
  # assets: true
  # Exit with code 3 when a visitor would find less than this share of the site in the cache.
  # require: {warm: 95%}
  # Go on after the first pass, and renew each page as it expires or is purged.
  # keep_warm: true
  # The headers of the common caches and CDNs are known. If yours has its own:
  # header: {name: X-Proxy-Cache, hit: [HIT], miss: [MISS]}

# A page that fails, or is uncacheable, in three runs in a row is left out for a week.
blocklist:
  after: 3
  expire: 7d

# To end a run in error once it has taken this long:
#
# schedule:
#   deadline: 2h

# Tell those who read the server's log how to reach you: a URL or an e-mail address.
#
# fetch:
#   contact: you@example.com

impact:
  # Every miss is work for the origin. Change this with -a concurrency=4.
  - site: "*"
    concurrency: ${concurrency:-2}

breaker:
  # Send fewer requests at once when misses take this many times as long as usual; false: never.
  # slowdown: 2
  # Slow down as the one-minute load average nears the limit, and wait while it is above.
  # `local` is the machine that crawls. If the site runs on another, name a URL or a file that gives
  # its load: -a load_source=http://example.com:9100/metrics. A good max_load is its count of cores.
  load:
    source: "${load_source:-local}"
    limit: ${max_load:-32}

# If the cache keeps a copy for each kind of visitor, name the kinds. Every combination is warmed:
# guest and member, three currencies, two languages and two devices make 24 requests for a page.
#
# simulation:
#   roles:
#     - name: member
#       login:
#         url: "${site}/wp-login.php"
#         fields: {log: warmer, pwd: "${WP_PASSWORD}"}
#       check: {selector: body.logged-in}
#   cookies:
#     currency: [null, USD, EUR]  # null: a visitor without this cookie
#   headers:
#     Accept-Language: [en, de]
#   devices: [desktop, mobile]
