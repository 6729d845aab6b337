// Lets the tests and the benchmark work a page in headless Chromium: tests/harness/browser.py.
// Each line of input is a call to Playwright, and each line of output its result.
import process from "node:process";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({ executablePath: process.argv[2] });
const faults = [];
let page;

const driver = {
  async open(url, options) {
    await page?.context().close();
    page = await browser.newPage(options);
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => faults.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => faults.push(`error: ${error.stack}`));
    page.on("dialog", (dialog) => (faults.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
    page.on("request", (request) => {
      if (request.url().split("#")[0] !== url.split("#")[0])
        faults.push(`request: ${request.url()}`);
    });
    await page.goto(url);
  },
  faults: () => faults.splice(0),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [subject, method, ...args] = JSON.parse(line);
  const parts = { driver, page, mouse: page?.mouse, keyboard: page?.keyboard };
  try {
    const result = await (parts[subject] ?? page.locator(subject))[method](...args);
    process.stdout.write(
      `${JSON.stringify({ result: method === "screenshot" ? null : result })}\n`,
    );
  } catch (error) {
    process.stdout.write(`${JSON.stringify({ error: error.message })}\n`);
  }
}
await browser.close();
