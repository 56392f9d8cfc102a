"""Prints the price of each product that is named on stdin. Usage: price.py BROKER DATABASE_URL"""

import sys

import psycopg2

import wipecast

database = psycopg2.connect(sys.argv[2])
database.autocommit = True  # A loader must read what is committed now.
node = wipecast.Broadcaster(sys.argv[1], name="shop-python")
products: wipecast.Cache[int | None] = wipecast.Cache(node, "product", max_entries=100_000)


@products.cached
def price(product: str) -> int | None:
    with database.cursor() as cursor:
        cursor.execute("SELECT cents FROM products WHERE id = %s", [product])
        row = cursor.fetchone()
    return int(row[0]) if row else None


node.wait_fresh(5)
for line in sys.stdin:
    key, hits = line.strip(), products.stats().hits
    cents = price(key)
    source = "cached" if products.stats().hits > hits else "loaded"
    print(f"{key} is not sold ({source})" if cents is None else f"{key} costs {cents} ({source})", flush=True)
