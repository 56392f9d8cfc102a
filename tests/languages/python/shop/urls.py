import os

from django.db import transaction
from django.http import JsonResponse
from django.urls import path

from shop.models import Product
from wipecast.django import cached


def price(request):
    hits = cached(Product).stats().hits
    cents = cached(Product).get(1).cents
    return JsonResponse({"worker": os.getpid(), "cents": cents, "hit": cached(Product).stats().hits > hits})


@transaction.atomic
def reprice(request, cents):
    Product(pk=1, cents=cents).save()
    return JsonResponse({})


urlpatterns = [path("price", price), path("reprice/<int:cents>", reprice)]
