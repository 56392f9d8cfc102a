"""A test case with Chromium."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import Case, eventually


def program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not on PATH; run tools/setup ecosystem"
    return path


def start_browser() -> webdriver.Chrome:
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for flag in ("headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "no-proxy-server"):
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    return webdriver.Chrome(service=Service(program("chromedriver")), options=options)


class PageCase(Case):
    browser: webdriver.Chrome

    @classmethod
    def setUpClass(cls) -> None:
        cls.browser = start_browser()
        cls.addClassCleanup(cls.browser.quit)

    def texts(self, selector: str) -> list[str]:
        script = "return [...document.querySelectorAll(arguments[0])].map((element) => element.textContent)"
        return list(self.browser.execute_script(script, selector))

    def await_text(self, selector: str, text: str) -> None:
        eventually(lambda: any(text in found for found in self.texts(selector)), f"{text[:80]} in {selector}")

    def element(self, element_id: str):
        return self.browser.find_element(By.ID, element_id)

    def shown(self, element_id: str) -> bool:
        return bool(self.element(element_id).is_displayed())
