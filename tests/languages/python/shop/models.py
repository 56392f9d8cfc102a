from django.db import models


class Maker(models.Model):
    id = models.UUIDField(primary_key=True)


class Product(models.Model):
    id = models.AutoField(primary_key=True)
    cents = models.IntegerField()
    tags = models.JSONField(default=list)
    maker = models.ForeignKey(Maker, null=True, on_delete=models.SET_NULL)


class Offer(Product):
    class Meta:
        proxy = True


class Book(Product):
    pages = models.IntegerField(default=1)


class Day(models.Model):
    date = models.DateField(primary_key=True)


class Tag(models.Model):
    name = models.CharField(primary_key=True, max_length=20, db_collation="NOCASE")
