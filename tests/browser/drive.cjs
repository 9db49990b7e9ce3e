// Opens a report in headless Chromium, fills in its forms by keyboard, and prints what it saw.
//
//   node drive.cjs BROWSER_FOLDER PAGE STEPS_AS_JSON [SCREENSHOT_FOLDER]
//
// A step is {"form": CSS, "choose": LABEL, "words": TEXT, "rationale": TEXT}.
"use strict";
const path = require("node:path");
const { pathToFileURL } = require("node:url");

const [tools, file, steps, screenshots] = process.argv.slice(2);
const { chromium } = require(path.join(tools, "node_modules/playwright-core"));

const LOOKS = [["light", "light", 1280], ["dark", "dark", 1280], ["narrow", "light", 375]];

async function fill(page, { form, choose, ...texts }) {
  const fields = page.locator(form);
  await fields.getByLabel(choose).first().press("Space");
  for (const [name, text] of Object.entries(texts)) await fields.locator(`[name=${name}]`).fill(text);
}

async function save(page) {
  if (!(await page.locator("#response").textContent())) {
    await page.locator("#save").press("Enter");
    return null;
  }
  const [download] = await Promise.all([page.waitForEvent("download"), page.locator("#save").press("Enter")]);
  await download.saveAs(path.join(process.env.HOME, "Downloads", download.suggestedFilename()));
  return page.locator("#saved pre").innerText();
}

async function look(page, faults) {
  for (const [name, colorScheme, width] of LOOKS) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 900 });
    if (screenshots) {
      await page.screenshot({ path: path.join(screenshots, `${path.parse(file).name}-${name}.png`), fullPage: true });
    }
  }
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push("wider than a phone");
}

async function main() {
  // Chromium's own sandbox cannot start as root.
  const browser = await chromium.launch({ executablePath: path.join(tools, "chromium"), chromiumSandbox: process.getuid() !== 0 });
  try {
    const page = await browser.newPage({ offline: true });
    const url = pathToFileURL(file).href;
    const faults = [];
    page.setDefaultTimeout(60_000);
    page.on("request", (request) => request.url() === url || faults.push(`requested ${request.url()}`));
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    await page.goto(url);
    for (const step of JSON.parse(steps)) await fill(page, step);
    const command = (await page.locator("#save").count()) ? await save(page) : null;
    await look(page, faults);
    const elements = await page.evaluate(() => [...document.body.querySelectorAll("*")].map((each) => each.localName));
    console.log(JSON.stringify({ faults, command, elements, text: await page.locator("body").innerText() }));
  } finally {
    await browser.close();
  }
}

main();
