// Opens an HTML report in Chromium as a desktop, a phone and a printer would, and prints what it finds as JSON.
//
//   NODE_PATH=$COWL_BROWSER_TOOLS/node_modules node page_in_browser.js PAGE [SCREENSHOT_FOLDER]
const { execSync } = require('node:child_process');
const { pathToFileURL } = require('node:url');
const axe = require('axe-core');
const { chromium } = require('playwright-core');

const [file, screenshots] = process.argv.slice(2);
const VIEWS = {
	'desktop-light': { width: 1440, height: 900, colorScheme: 'light', media: 'screen' },
	'desktop-dark': { width: 1440, height: 900, colorScheme: 'dark', media: 'screen' },
	'phone-light': { width: 375, height: 740, colorScheme: 'light', media: 'screen' },
	'phone-dark': { width: 375, height: 740, colorScheme: 'dark', media: 'screen' },
	print: { width: 720, height: 1000, colorScheme: 'dark', media: 'print' },
};

// These three run in the page.

function content() {
	const all = selector => [...document.querySelectorAll(selector)];
	const closed = all('#diffs details:not([open]) > summary code');
	return {
		tags: [...new Set(all('*').map(element => element.localName))].sort(),
		brokenLinks: all('a').filter(a => !document.getElementById(a.getAttribute('href').slice(1))).map(a => a.href),
		imageWidths: all('img').map(image => image.naturalWidth),
		marked: all('mark').map(mark => mark.textContent),
		closed: closed.map(name => name.textContent),
		cards: all('.cards > section').map(card => card.innerText.replace(/\s+/g, ' ')),
		text: document.body.textContent,
	};
}

function layout() {
	const inView = element => {
		const box = element.getBoundingClientRect();
		return box.height > 0 && box.bottom > 0 && box.top < innerHeight;
	};
	const top = selector => document.querySelector(selector).getBoundingClientRect().top;
	const sideBySide = top('.two del') === top('.two ins');
	scrollTo(0, document.body.scrollHeight);
	return {
		sideBySide,
		treeStays: inView(document.querySelector('.tree a')),
		tooWide: document.documentElement.scrollWidth > innerWidth,
		dark: parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128,
	};
}

async function seriousFindings() {
	const { violations } = await window.axe.run({ resultTypes: ['violations'] });
	return violations.filter(found => ['serious', 'critical'].includes(found.impact))
		.map(found => `${found.id}: ${found.nodes[0].html}`);
}

// Follows the link of a line, and says whether that line is then what the reader sees there.
async function lineLinkWorks(page) {
	const href = await page.locator('#diffs details[open] .R.changed a').last().getAttribute('href');
	await page.goto(pathToFileURL(file) + href);
	return page.evaluate(() => {
		const target = document.querySelector(':target');
		const box = target.getBoundingClientRect();
		return document.elementFromPoint(box.left + 2, box.top + 2) === target;
	});
}

async function main() {
	const browser = await chromium.launch({ executablePath: execSync('command -v chromium').toString().trim() });
	const page = await browser.newPage();
	const found = { loaded: [], views: {} };

	page.on('request', request => request.isNavigationRequest() || found.loaded.push(request.url()));
	await page.goto(pathToFileURL(file).href);
	Object.assign(found, await page.evaluate(content));
	await page.evaluate(axe.source);
	for (const [name, { width, height, colorScheme, media }] of Object.entries(VIEWS)) {
		await page.setViewportSize({ width, height });
		await page.emulateMedia({ colorScheme, media });
		await page.evaluate(() => scrollTo(0, 0));
		if (screenshots)
			await page.screenshot({ path: `${screenshots}/${name}.png` });
		found.views[name] = { findings: await page.evaluate(seriousFindings), ...await page.evaluate(layout) };
	}
	await page.emulateMedia({ media: 'screen' });
	found.lineLinkWorks = await lineLinkWorks(page);
	await browser.close();
	console.log(JSON.stringify(found));
}

main();
