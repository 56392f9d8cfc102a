"""It fills the cache while it is loaded, so that under --preload each worker inherits an entry."""

from django.core.management import call_command
from django.core.wsgi import get_wsgi_application
from django.db import connections

from wipecast.django import cached, node

application = get_wsgi_application()


def warm():
    from shop.models import Product
    call_command("migrate", run_syncdb=True, verbosity=0)
    Product.objects.create(pk=1, cents=0)
    cached(Product).get(1)
    assert node().wait_fresh(30)
    cached(Product).get(1)
    assert cached(Product).stats().entries == 1
    connections.close_all()


warm()
