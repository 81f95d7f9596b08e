"""The main journey in Firefox, which Playwright cannot drive as Debian ships it.

Pytest runs this file only when it is named. It needs the extra `firefox`, and `firefox-esr` and
`geckodriver` on PATH.
"""

import json
import shutil

import polars as pl
import pytest
from selenium import webdriver
from selenium.common import NoSuchElementException, StaleElementReferenceException
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait

from harness.sample_tables import subscribers_table
from harness.servers import until
from tests.server.dashboard.test_model_page import QUICK


@pytest.fixture
def firefox(tmp_path):
    # Selenium would download whichever of the two it is not given.
    browser, driver = shutil.which("firefox-esr"), shutil.which("geckodriver")
    assert browser, "needs firefox-esr on PATH"
    assert driver, "needs geckodriver on PATH"
    options = webdriver.FirefoxOptions()
    options.binary_location, options.enable_bidi = browser, True
    options.add_argument("-headless")
    options.proxy = webdriver.Proxy({"proxyType": "DIRECT"})
    options.preferences.update(
        {
            "browser.download.dir": str(tmp_path / "downloads"),
            "browser.download.folderList": 2,
            "network.dns.disabled": True,  # It talks to the server under test and to nothing else.
        }
    )
    errors = []
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as firefox:
        firefox.script.add_javascript_error_handler(errors.append)
        yield firefox
    assert errors == []


def test_from_a_file_to_a_promoted_model_an_evaluation_and_a_scored_download(
    firefox, service, tmp_path
):
    patience = WebDriverWait(
        firefox, 60, 0.1, [NoSuchElementException, StaleElementReferenceException]
    )

    def find(xpath):
        return patience.until(lambda _: firefox.find_element(By.XPATH, xpath), xpath)

    def click(text):
        find(f"//main//*[self::a or self::button or self::summary][. = '{text}']").click()

    def field(label):
        return find(f"//label[span[contains(., '{label}')]]/*[2]")

    def see(text):
        find(f"//main[contains(., '{text}')]")

    def upload(name, content):
        (tmp_path / name).write_bytes(content)
        find("//input[@type = 'file']").send_keys(str(tmp_path / name))
        see(f"Uploaded {name}")

    firefox.get(f"{service.url}/new")
    upload("january.csv", subscribers_table(1))
    Select(field("Column to predict")).select_by_value("churn")
    click("More settings")
    field("as JSON").send_keys(json.dumps(QUICK | {"alias": "firefox", "ignore": ["spend"]}))
    click("Start training")
    click("Open the model")
    see("Promoted to “firefox”")
    find("//*[@aria-label = 'Precision and recall by threshold']//canvas")
    field("discount").clear()
    field("discount").send_keys("49%", webdriver.Keys.ENTER)
    see("discount: 49%")

    click("Evaluate")
    see("Against another model")
    upload("february.csv", subscribers_table(2, 200, price_factor=100))
    click("Start the evaluation")
    see("check its unit")

    firefox.get(f"{service.url}/models/firefox")
    click("Score a file")
    Select(field("already here")).select_by_visible_text("february.csv")
    field("Reasons").send_keys("2")
    click("Start scoring")
    click("Download the result")
    until(lambda: any(path.stat().st_size for path in tmp_path.glob("downloads/*.csv")))
    result = pl.read_csv(tmp_path / "downloads" / "*.csv")
    assert result["customer"].to_list() == [f"c2-{number}" for number in range(200)]
    assert {"prediction", "reason_2_effect"} < {*result.columns}
