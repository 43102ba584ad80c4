# Follows links from one site to many, looks at a few pages of each, and labels the hosts:
#
#   scrapy crawl site -a policy=policies/survey.yaml -a site=https://example.com
#
# Labels belong to the store, so another policy can start from the hosts that this one has found.

# Runs and the map belong to the name, so each starting point has its own.
name: "survey:${site}"

seeds:
  # A page that links to the hosts of interest. For a list of your own, use `file: hosts.txt`.
  - kind: static_list
    params:
      urls: ["${site}"]

# Links lead to any public host, so the filters below are what ends the crawl.
links:
  offsite: true

filters:
  # Pages from one host; change it with -a per_host=20.
  - kind: budget
    params:
      by: host
      limit: ${per_host:-5}
  # Pages in all; change it with -a pages=10000.
  - kind: budget
    params:
      by: run
      limit: ${pages:-1000}
  - kind: max_depth
    params: {max_depth: 3}

mutators:
  # Tracking parameters would spend a host's budget on one page.
  - kind: sanitize
    params:
      drop_params: ["utm_*", gclid, dclid, gbraid, wbraid, fbclid, msclkid, mc_cid, mc_eid]

# To end a run in error once it has taken this long:
#
# schedule:
#   deadline: 2h

# Tell those who read the server's log how to reach you: a URL or an e-mail address.
#
# fetch:
#   contact: you@example.com

impact:
  # These are other people's servers: one request at a time to each, and a delay after it.
  - site: "*"
    delay: ${delay:-1s}

# To crawl the hosts that got a label, give another policy this seed:
#   - kind: host_labels
#     params: {labels: {cms: wordpress}}
labels:
  - {target: host, when: {header: {Server: nginx}}, set: {server: nginx}}
  - {target: host, when: {header: {Server: apache}}, set: {server: apache}}
  - {target: host, when: {header: {Server: litespeed}}, set: {server: litespeed}}
  - {target: host, when: {header: {Server: cloudflare}}, set: {cdn: cloudflare}}
  - target: host
    when: {selector: 'meta[name=generator][content^=WordPress], link[href*="/wp-content/"]'}
    set: {cms: wordpress}
  - target: host
    when: {selector: "meta[name=generator i][content^=Drupal]"}
    set: {cms: drupal}
