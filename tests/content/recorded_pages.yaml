interactions:
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate, br, zstd
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://shop.test/
  response:
    body:
      string: "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta
        name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>Good
        tea, slowly \xB7 The Demo Tea Shop</title>\n<link rel=\"stylesheet\" href=\"/style.css\">\n<header>\n
        \ <a class=\"brand\" href=\"/\"><img src=\"/teapot.svg\" alt=\"\"> The Demo
        Tea Shop</a>\n  <nav>\n    <a href=\"/teas/\">Teas</a> <a href=\"/guides/\">Guides</a>\n
        \   <a href=\"/about\">About</a> <a href=\"/cart/\">Cart</a>\n  </nav>\n</header>\n<main>\n
        \ <h1>Good tea, slowly</h1>\n  <p class=\"lead\">Loose leaves, and guides.</p>\n
        \ <ul class=\"cards\"><li><a href=\"/teas/assam\"><b>Assam</b> <span>Malty,
        and strong enough for milk.</span></a></li><li><a href=\"/teas/darjeeling\"><b>Darjeeling</b>
        <span>A light first flush.</span></a></li><li><a href=\"/teas/earl-grey\"><b>Earl
        Grey</b> <span>Black tea with bergamot oil.</span></a></li></ul><p><a class=\"button\"
        href=\"/shop\">See all teas</a></p>\n</main>\n<footer>A made-up shop that
        ships with crawlpolicy. Nothing here is for sale.</footer>\n</html>\n"
    headers:
      Content-Length:
      - '1003'
      Content-Type:
      - text/html; charset=utf-8
      Date:
      - Sat, 26 Dec 2026 07:25:54 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      X-Cache-Status:
      - MISS
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate, br, zstd
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://shop.test/about
  response:
    body:
      string: "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta
        name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>About
        \xB7 The Demo Tea Shop</title>\n<link rel=\"stylesheet\" href=\"/style.css\">\n<header>\n
        \ <a class=\"brand\" href=\"/\"><img src=\"/teapot.svg\" alt=\"\"> The Demo
        Tea Shop</a>\n  <nav>\n    <a href=\"/teas/\">Teas</a> <a href=\"/guides/\">Guides</a>\n
        \   <a href=\"/about\">About</a> <a href=\"/cart/\">Cart</a>\n  </nav>\n</header>\n<main>\n
        \ <h1>About</h1>\n  <p class=\"lead\">This shop exists to be crawled.</p>\n
        \ <p>Read about <a href=\"/shipping\">shipping</a>, look at <a href=\"/teapot.svg\">our
        teapot</a> or visit <a href=\"https://example.com/\">another site</a>.</p>\n</main>\n<footer>A
        made-up shop that ships with crawlpolicy. Nothing here is for sale.</footer>\n</html>\n"
    headers:
      Content-Length:
      - '781'
      Content-Type:
      - text/html; charset=utf-8
      Date:
      - Sat, 26 Dec 2026 07:25:54 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      X-Cache-Status:
      - MISS
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate, br, zstd
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://shop.test/teas/sencha
  response:
    body:
      string: "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta
        name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>Sencha
        \xB7 The Demo Tea Shop</title>\n<link rel=\"stylesheet\" href=\"/style.css\">\n<header>\n
        \ <a class=\"brand\" href=\"/\"><img src=\"/teapot.svg\" alt=\"\"> The Demo
        Tea Shop</a>\n  <nav>\n    <a href=\"/teas/\">Teas</a> <a href=\"/guides/\">Guides</a>\n
        \   <a href=\"/about\">About</a> <a href=\"/cart/\">Cart</a>\n  </nav>\n</header>\n<main>\n
        \ <h1>Sencha</h1>\n  <p class=\"lead\">Steamed, grassy and sweet.</p>\n  <table><tr><th>Water<td>75
        \xB0C<tr><th>Time<td>1 min<tr><th>100 g<td>$12</table><p><a class=\"button\"
        href=\"/cart/\">Add to cart</a> <a href=\"/guides/brewing\">How to brew it</a></p>\n</main>\n<footer>A
        made-up shop that ships with crawlpolicy. Nothing here is for sale.</footer>\n</html>\n"
    headers:
      Content-Length:
      - '802'
      Content-Type:
      - text/html; charset=utf-8
      Date:
      - Sat, 26 Dec 2026 07:25:54 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      X-Cache-Status:
      - MISS
    status:
      code: 200
      message: OK
- request:
    body: null
    headers:
      Accept:
      - '*/*'
      Accept-Encoding:
      - gzip, deflate, br, zstd
      Connection:
      - keep-alive
      User-Agent:
      - python-requests/2.34.2
    method: GET
    uri: http://shop.test/guides/brewing
  response:
    body:
      string: "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta
        name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>Brewing
        \xB7 The Demo Tea Shop</title>\n<link rel=\"stylesheet\" href=\"/style.css\">\n<header>\n
        \ <a class=\"brand\" href=\"/\"><img src=\"/teapot.svg\" alt=\"\"> The Demo
        Tea Shop</a>\n  <nav>\n    <a href=\"/teas/\">Teas</a> <a href=\"/guides/\">Guides</a>\n
        \   <a href=\"/about\">About</a> <a href=\"/cart/\">Cart</a>\n  </nav>\n</header>\n<main>\n
        \ <h1>Brewing</h1>\n  <p class=\"lead\">Leaf, heat and time.</p>\n  <p>Take
        2 g of leaf for each 100 ml. If the cup is bitter, try cooler <a href=\"/guides/water\">water</a>
        before you try less time.</p>\n</main>\n<footer>A made-up shop that ships
        with crawlpolicy. Nothing here is for sale.</footer>\n</html>\n"
    headers:
      Content-Length:
      - '753'
      Content-Type:
      - text/html; charset=utf-8
      Date:
      - Sat, 26 Dec 2026 07:25:54 GMT
      Server:
      - BaseHTTP/0.6 Python/3.11.7
      X-Cache-Status:
      - MISS
    status:
      code: 200
      message: OK
version: 1
