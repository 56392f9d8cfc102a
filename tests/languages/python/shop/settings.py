import os

SECRET_KEY = "only for tests"
ALLOWED_HOSTS = ["127.0.0.1"]
ROOT_URLCONF = "shop.urls"
USE_TZ = True
INSTALLED_APPS = ["shop", "wipecast.django"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": os.environ["SHOP_DATABASE"]}}
WIPECAST = {
    "BROKER": os.environ["SHOP_BROKER"],
    "WAIT": 30,
    "MODELS": {"shop.Product": {"MAX_BYTES": 1 << 20}, "shop.Book": {}, "shop.Maker": {"VERIFY": 1},
               "shop.Tag": {}},
}
