"""Start Chromium or Firefox with an empty profile and no way out of this machine."""

import os
import re
import shutil
import subprocess
from functools import cache
from urllib.parse import urlsplit

from selenium import webdriver
from selenium.webdriver.remote.webdriver import WebDriver

PLATFORMS = ["Windows NT 10.0; Win64; x64", "Macintosh; Intel Mac OS X 10_15_7", "X11; Linux x86_64"]


def chromium_agent(platform: str) -> str:
    engine = "AppleWebKit/537.36 (KHTML, like Gecko)"
    return f"Mozilla/5.0 ({platform}) {engine} Chrome/{_version('chromium')}.0.0.0 Safari/537.36"


def chromium(platform: str | None, dead_end: str) -> WebDriver:
    """Without a platform it keeps its own HeadlessChrome agent. Requests for other hosts go to `dead_end`."""
    options = webdriver.ChromeOptions()
    options.binary_location = _program("chromium")
    flags = "headless disable-gpu disable-quic disable-background-networking disable-component-update disable-sync"
    options.arguments.extend(f"--{flag}" for flag in [*flags.split(), "window-size=1280,900"])
    options.arguments.append(f"--proxy-server={dead_end}")
    options.arguments.extend(["--no-sandbox"] * (os.geteuid() == 0))
    if platform:
        options.add_argument(f"--user-agent={chromium_agent(platform)}")
    return webdriver.Chrome(options, webdriver.ChromeService(_program("chromedriver")))


def firefox(platform: str, dead_end: str) -> WebDriver:
    options = webdriver.FirefoxOptions()
    options.binary_location = _program("firefox-esr")
    options.arguments.extend(["--headless", "--width=1280", "--height=900"])
    version, platform = _version("firefox-esr"), platform.replace("10_15_7", "10.15")
    agent = f"Mozilla/5.0 ({platform}; rv:{version}.0) Gecko/20100101 Firefox/{version}.0"
    options.preferences.update({"general.useragent.override": agent, "network.proxy.type": 1})
    options.preferences.update({"network.proxy.failover_direct": False, "network.proxy.allow_bypass": False})
    for scheme in "http", "ssl":
        options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
        options.set_preference(f"network.proxy.{scheme}_port", urlsplit(dead_end).port)
    return webdriver.Firefox(options, webdriver.FirefoxService(_program("geckodriver")))


def _program(name: str) -> str:
    # Selenium would download whatever it is given no path for.
    if not (path := shutil.which(name)):
        raise FileNotFoundError(2, "Not on PATH", name)
    return path


@cache
def _version(name: str) -> str:
    return re.search(r"\d+", subprocess.run([name, "--version"], capture_output=True, text=True, check=True).stdout)[0]
