// Lays out the content that document.h describes. Text only ever becomes text nodes.
(() => {
    const content = JSON.parse(document.getElementById("content").textContent);
    const identifiers = new Map();

    function add(parent, tag, text = "", className = "") {
        const element = parent.appendChild(document.createElement(tag));
        element.textContent = text;
        if (className)
            element.className = className;
        return element;
    }

    // Backquotes mark code.
    function addProse(parent, tag, text) {
        const element = add(parent, tag);
        text.split("`").forEach((part, k) => k % 2 ? add(element, "code", part) : element.append(part));
    }

    function identifierFor(prefix, text) {
        const stem = [prefix, ...text.toLowerCase().match(/[a-z0-9]+/g) || []].join("-").slice(0, 60);
        const count = (identifiers.get(stem) || 0) + 1;
        identifiers.set(stem, count);
        return count > 1 ? `${stem}--${count}` : stem;
    }

    function formatNumber(value) {
        if (value === null)
            return "NaN";
        const size = Math.abs(value);
        return (Number.isInteger(value) ? `${value}`
            : size < 1e-3 || size >= 1e9 ? value.toExponential(3)
            : size >= 1e4 ? value.toFixed(0) : value.toPrecision(4)).replace(/^-/, "−");
    }

    function addBadge(parent, code, name) {
        add(parent, "span", name, "badge").style.background = STATUS_COLOURS[code] + "55";
    }

    function addCode(parent, block) {
        if (block.folded) {
            parent = add(parent, "details");
            add(parent, "summary", `uses ${block.folded}`);
        }
        const code = add(parent, "pre");
        block.code.trimEnd().split(/(#.*)/).forEach((part, k) => add(code, "span", part, k % 2 ? "quiet" : ""));
    }

    function addTable(parent, block) {
        if (!block.rows.length)
            return;
        const table = add(parent, "table"), header = add(table, "tr");
        block.columns.forEach((name, k) => add(header, "th", name, k ? "number" : ""));
        for (const cells of block.rows) {
            const row = add(table, "tr");
            cells.forEach((cell, k) =>
                add(row, "td", typeof cell === "string" ? cell : formatNumber(cell), k ? "number" : ""));
        }
        if (block.caption)
            add(table, "caption", block.caption);
    }

    function addStatuses(parent, statuses) {
        const run = statuses.filter(status => status.code), shares = add(parent, "div", "", "shares");
        const total = run.reduce((sum, status) => sum + status.count, 0);
        for (const status of run)
            Object.assign(add(shares, "div").style, {flex: status.count, background: STATUS_COLOURS[status.code]});
        const table = add(parent, "table"), header = add(table, "tr");
        ["Status", "Problems", "Share", "Meaning", "What to do"].forEach((name, k) =>
            add(header, "th", name, k === 1 || k === 2 ? "number" : ""));
        for (const status of statuses) {
            const row = add(table, "tr"), share = 100 * status.count / total;
            addBadge(add(row, "td"), status.code, status.name);
            add(row, "td", status.count.toLocaleString("en"), "number");
            add(row, "td", !status.code ? "" : share < 0.1 ? "< 0.1%" : share > 99.9 && share < 100 ? "> 99.9%"
                : `${Number(share.toFixed(1))}%`, "number");
            addProse(row, "td", status.meaning);
            addProse(row, "td", status.advice);
        }
    }

    async function save(svg, name, format) {
        let address = "data:image/svg+xml," + encodeURIComponent(new XMLSerializer().serializeToString(svg));
        if (format === "png") {
            const image = Object.assign(new Image(), {src: address}), canvas = document.createElement("canvas");
            await image.decode();
            Object.assign(canvas, {width: 3 * image.width, height: 3 * image.height});
            canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
            address = canvas.toDataURL();
        }
        Object.assign(document.createElement("a"), {href: address, download: `${name}.${format}`}).click();
    }

    function addFigures(parent, block) {
        const row = add(parent, "div", "", "figures");
        for (const figure of window.d3 ? block.figures : []) {
            const element = add(row, "figure");
            element.id = identifierFor(figure.panels ? "picture" : block.size === "wide" ? "trace" : "plot",
                                       figure.title);
            const svg = drawFigure(element, figure, block.size), buttons = add(element, "div", "", "save");
            for (const format of ["svg", "png"])
                add(buttons, "button", format.toUpperCase()).onclick = () => save(svg, element.id, format);
            if (figure.caption || figure.thinning)
                add(element, "figcaption", [figure.caption, figure.thinning].join(" ").trim());
        }
    }

    function addSection(parent, block, level) {
        const section = add(parent, "section", "", block.status && level > 2 ? "card" : "");
        const heading = add(section, `h${level}`, block.heading);
        if (level === 2) {
            section.id = identifierFor("section", block.heading);
            add(document.querySelector("nav"), "a", block.heading).href = `#${section.id}`;
        }
        if (block.status)
            addBadge(heading, ...block.status);
        if (block.role)
            add(heading, "span", block.role, "badge role");
        if (block.facts)
            add(section, "p", block.facts, "quiet");
        addBlocks(section, block, level + 1);
    }

    function addBlocks(parent, {blocks = []}, level) {
        for (const block of blocks) {
            if ("heading" in block)
                addSection(parent, block, level);
            else if ("paragraph" in block)
                addProse(parent, "p", block.paragraph);
            else if ("code" in block)
                addCode(parent, block);
            else if ("rows" in block)
                addTable(parent, block);
            else if ("statuses" in block)
                addStatuses(parent, block.statuses);
            else if ("figures" in block)
                addFigures(parent, block);
        }
    }

    document.title = `${content.title}: modelc report`;
    const header = add(document.body, "header");
    add(header, "h1", content.title);
    add(header, "p", content.facts, "quiet");
    add(header, "pre", content.command, "command");
    add(header, "nav");
    if (content.omissions) {
        const box = add(header, "div", "", "omissions");
        add(box, "strong", "Not shown");
        const list = add(box, "ul");
        content.omissions.forEach(text => addProse(list, "li", text));
    }
    addBlocks(add(document.body, "main"), content, 2);
    if (content.licence) {
        const details = add(add(document.body, "footer"), "details");
        add(details, "summary", "The plots are drawn with D3, which this page holds under its own licence.");
        add(details, "pre", content.licence);
    }
})();
