from setuptools import setup

setup()  # scrapyd-deploy and shub build their eggs through this file
