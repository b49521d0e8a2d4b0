// Draws the figures of document.h with D3, as SVG that needs no style sheet.
const STATUS_COLOURS = ["#c9ced4", "#1b9e77", "#56b4e9", "#8e6bbf", "#e69f00", "#a6761d", "#d55e00",
                        "#cc79a7", "#b2182b"];

const drawFigure = (() => {
    const INK = "#1c2530", GREY = "#5b6773", BLUE = "#1f66b0";
    const SIZES = {small: [330, 230], medium: [505, 300], wide: [505, 170]};
    const CHAINS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#666", "#b8a800"];
    const STYLES = {
        data: {colour: INK, width: 2},
        excluded: {colour: "#8a949e", isHollow: true},
        fit: {colour: BLUE, width: 2, fill: 0.72},
        prior: {colour: "#e69f00", fill: 0.5},
        predictive: {colour: BLUE, width: 5, opacity: 0.35},
        replicate: {colour: BLUE, width: 1, opacity: 0.3},
        draws: {colour: BLUE, radius: 1.7, opacity: 0.3},
        chain: {width: 0.8, opacity: 0.75},
    };
    const SCHEMES = {
        sequential: ["#30123b", "#3b4a8c", "#23898e", "#5ec463", "#fbe724"],
        diverging: ["#1d5ba6", "#8fb8de", "#fbfbfb", "#eda184", "#b3202c"],
    };

    const shorten = (text, most) => text.length > most ? text.slice(0, most - 1) + "…" : text;

    function write(parent, text, x, y, attributes = {}) {
        return parent.append("text").attr({x, y, fill: GREY}).attr(attributes).text(text);
    }

    function openCanvas(parent, title, width, height) {
        const svg = d3.select(parent).append("svg").attr({
            width, height, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title,
            "font-family": "Helvetica, Arial, sans-serif", "font-size": 12,
        });
        svg.node().setAttribute("xmlns", "http://www.w3.org/2000/svg");
        svg.append("rect").attr({width, height, fill: "#fff"});
        write(svg, shorten(title, Math.floor(width / 8)), 12, 16,
              {fill: INK, "font-size": 14, "font-weight": "bold"});
        return svg;
    }

    function formatTick(value) {
        const rounded = Number(value.toPrecision(12)), size = Math.abs(rounded);
        const exponential = rounded.toExponential().replace("e+", "e");
        const isExtreme = size && (size < 1e-3 || size >= 1e6) && exponential.length < `${rounded}`.length;
        return (isExtreme ? exponential : `${rounded}`).replace(/^-/, "−");
    }

    function drawAxis(svg, scale, side, shift, ticks, format = formatTick) {
        const axis = d3.svg.axis().scale(scale).orient(side).tickValues(ticks).tickFormat(format)
            .outerTickSize(0).innerTickSize(4);
        const group = svg.append("g").attr("transform", `translate(${shift})`).call(axis);
        group.selectAll("path, line").attr({fill: "none", stroke: "#9aa4ae"});
        group.selectAll("text").attr({fill: GREY, "font-size": 11});
        return group;
    }

    // Long labels get fewer ticks.
    function chooseTicks(scale, length) {
        const longest = d3.max(scale.ticks(5), tick => formatTick(tick).length) || 1;
        return scale.ticks(Math.max(2, Math.min(7, length / (longest * 7 + 30))));
    }

    function pointsOf(layer) {
        return layer.y.map((y, k) => {
            const x = layer.x ? layer.x[k] : (layer.xStart || 0) + k * layer.xStep;
            const end = layer.yEnd ? layer.yEnd[k] : y;
            return {x, y, end, exists: x !== null && y !== null && end !== null};
        });
    }

    function padded([low, high], share) {
        if (low === undefined)
            return [0, 1];
        const margin = (high - low) * share || (high > low ? 0 : Math.abs(low) / 10 || 1);
        return [low - margin, high + margin];
    }

    function domainsOf(plot) {
        const xs = [], ys = plot.hasZeroLine ? [0] : [], bands = [];
        const hasBars = plot.layers.some(layer => layer.mark === "bars");
        for (const layer of plot.layers)
            for (const point of pointsOf(layer).filter(each => each.exists)) {
                xs.push(point.x, point.x + (layer.mark === "bars" ? layer.xStep : 0));
                (layer.mark === "band" ? bands : ys).push(point.y, point.end);
            }
        // A wild band must not flatten the data.
        const [least, most] = padded(d3.extent(ys), 1);
        const y = d3.extent(ys.concat(bands.map(value => Math.max(least, Math.min(most, value)))));
        return {
            x: plot.categories ? [-0.5, plot.categories.length - 0.5]
                : plot.isLogarithmic ? padded(d3.extent(xs.filter(x => x > 0), Math.log), 0.04).map(Math.exp)
                : padded(d3.extent(xs), hasBars ? 0 : 0.04),
            y: hasBars ? [0, y[1] * 1.05 || 1] : padded(y, 0.06),
        };
    }

    function drawLayer(parent, layer, x, y) {
        const style = STYLES[layer.style], colour = style.colour || CHAINS[layer.chain];
        const points = pointsOf(layer), present = points.filter(point => point.exists);
        const round = value => Math.round(value * 10) / 10;
        const px = point => round(x(point.x)), py = point => round(y(point.y));
        const pen = {fill: "none", stroke: colour, "stroke-width": style.width, opacity: style.opacity || 1};
        const group = parent.append("g"), each = tag => group.selectAll(tag).data(present).enter().append(tag);
        if (layer.mark === "points") {
            group.attr(style.isHollow ? {fill: "none", stroke: colour}
                                      : {fill: colour, "fill-opacity": style.opacity || 0.85});
            each("circle").attr({cx: px, cy: py, r: style.radius || (points.length > 100 ? 2 : 3.4)});
        } else if (layer.mark === "bars") {
            group.attr({fill: colour, "fill-opacity": style.fill});
            each("rect").attr({
                x: px, y: py, height: point => round(y(0) - y(point.y)),
                width: point => Math.max(0.5, round(x(point.x + layer.xStep) - x(point.x) - 0.6)),
            });
        } else if (layer.mark === "ranges") {
            group.attr(pen);
            each("line").attr({x1: px, x2: px, y1: py, y2: point => round(y(point.end))});
        } else if (layer.mark === "band") {
            const area = d3.svg.area().defined(point => point.exists).x(px).y0(py)
                .y1(point => round(y(point.end)));
            group.append("path").attr({d: area(points), fill: colour, "fill-opacity": 0.2});
        } else {
            const line = d3.svg.line().defined(point => point.exists).x(px).y(py)
                .interpolate(layer.mark === "steps" ? "step-after" : "linear");
            group.append("path").attr(pen).attr({d: line(points), "stroke-linejoin": "round"});
        }
    }

    // Each key is its own layer, drawn small.
    function drawLegend(svg, layers, left) {
        const samples = {points: {x: [0.5], y: [0.5]}, bars: {x: [0], y: [1], xStep: 1},
                         ranges: {x: [0.5], y: [0], yEnd: [1]}, band: {x: [0, 1], y: [0, 0], yEnd: [1, 1]}};
        for (const {mark, style, label} of layers) {
            drawLayer(svg, {mark, style, ...samples[mark] || {x: [0, 1], y: [0.5, 0.5]}},
                      d3.scale.linear().range([left, left + 14]), d3.scale.linear().range([36, 26]));
            write(svg, label, left + 19, 35, {"font-size": 11.5});
            left += 34 + 6 * label.length;
        }
    }

    function drawXAxis(svg, plot, x, bottom, isSlanted) {
        const [left, right] = x.range();
        if (plot.categories) {
            const axis = drawAxis(svg, x, "bottom", [0, bottom], d3.range(plot.categories.length),
                                  k => shorten(plot.categories[k], 14));
            if (isSlanted)
                axis.selectAll("text").style("text-anchor", "end")
                    .attr("transform", "translate(-9,5) rotate(-60)");
            return;
        }
        const ticks = plot.isLogarithmic
            ? x.ticks().filter(tick => /^1e/.test(Number(tick.toPrecision(3)).toExponential()))
            : chooseTicks(x, right - left).filter(tick => !plot.isWhole || Number.isInteger(tick));
        drawAxis(svg, x, "bottom", [0, bottom], ticks);
    }

    function drawPlot(parent, plot, size) {
        const keys = plot.layers.filter(layer => layer.label), names = plot.categories || [];
        const longestName = Math.min(14, d3.max(names, name => name.length) || 0);
        const [width, least] = SIZES[size], isSlanted = longestName * names.length * 7 > width - 80;
        const slant = isSlanted ? longestName * 5 : 0, height = least + slant;
        const top = keys.length > 1 ? 44 : 28, bottom = least - (plot.xLabel ? 40 : 24);
        const domains = domainsOf(plot);
        const y = d3.scale.linear().domain(domains.y).range([bottom, top]);
        const yTicks = y.ticks(size === "medium" ? 6 : 4);
        const left = (plot.yLabel ? 36 : 16) + 6.2 * Math.max(4, ...yTicks.map(tick => formatTick(tick).length));
        const x = (plot.isLogarithmic ? d3.scale.log() : d3.scale.linear()).domain(domains.x)
            .range([left, width - 16]);

        const svg = openCanvas(parent, plot.title, width, height);
        for (const tick of yTicks)
            svg.append("line").attr({x1: left, x2: width - 16, y1: y(tick), y2: y(tick),
                                     stroke: plot.hasZeroLine && !tick ? BLUE : "#edf0f3"});
        // An inner svg element clips what leaves it.
        const frame = [left, top, width - 16 - left, bottom - top];
        const inner = svg.append("svg").attr({x: left, y: top, width: frame[2], height: frame[3],
                                              viewBox: frame.join(" ")});
        plot.layers.forEach(layer => drawLayer(inner, layer, x, y));
        drawAxis(svg, y, "left", [left, 0], yTicks);
        drawXAxis(svg, plot, x, bottom, isSlanted);
        write(svg, shorten(plot.xLabel, 40), (left + width - 16) / 2, height - 6, {"text-anchor": "middle"});
        write(svg, shorten(plot.yLabel, 28), -(top + bottom) / 2, 20,
              {"text-anchor": "middle", transform: "rotate(-90)"});
        if (keys.length > 1)
            drawLegend(svg, keys, left);
        return svg.node();
    }

    function paletteOf(scheme) {
        const stops = SCHEMES[scheme];
        const colour = stops
            ? d3.scale.linear().domain(stops.map((_, k) => k / (stops.length - 1))).range(stops)
                .interpolate(d3.interpolateLab)
            : level => STATUS_COLOURS[Math.round(level * (STATUS_COLOURS.length - 1))];
        return d3.range(256).map(byte => d3.rgb(byte ? colour((byte - 1) / 254) : "#dfe3e7"));
    }

    function drawPixels(svg, levels, columns, rises, palette, place) {
        const canvas = document.createElement("canvas"), rows = levels.length / columns;
        Object.assign(canvas, {width: columns, height: rows});
        const pixels = new ImageData(columns, rows);
        levels.forEach((level, k) => {
            const row = Math.floor(k / columns), {r, g, b} = palette[level];
            pixels.data.set([r, g, b, 255], 4 * ((rises ? rows - 1 - row : row) * columns + k % columns));
        });
        canvas.getContext("2d").putImageData(pixels, 0, 0);
        svg.append("image").attr(place).attr({href: canvas.toDataURL(), preserveAspectRatio: "none"})
            .style("image-rendering", "pixelated");
    }

    function drawPicture(parent, picture, size) {
        const width = SIZES[size][0], top = 28, gap = 8, palette = paletteOf(picture.scheme);
        const {panels} = picture, room = width - (picture.keys ? 112 : 84) - gap * panels.length;
        const tallest = d3.max(panels, panel => panel.sides[1]);
        const zoom = Math.min(200 / tallest, room / d3.sum(panels, panel => panel.sides[0]));
        const side = Math.max(20, tallest * zoom), barHeight = Math.max(side, 90);
        const svg = openCanvas(parent, picture.title, width, Math.ceil(top + barHeight + 24));
        let left = 12;
        for (const panel of panels) {
            const levels = Array.from(atob(panel.levels), byte => byte.charCodeAt(0));
            const [across, up] = panel.sides.map(length => Math.max(20, length * zoom));
            drawPixels(svg, levels, panel.columns, panel.rises, palette,
                       {x: left, y: top + side - up, width: across, height: up});
            write(svg, panel.title, left + across / 2, top + side + 15, {"text-anchor": "middle"});
            left += across + gap;
        }
        if (picture.keys) {
            picture.keys.forEach(([code, name], k) => {
                svg.append("rect").attr({x: left, y: top + 14 * k, width: 10, height: 10,
                                         fill: STATUS_COLOURS[code]});
                write(svg, name, left + 15, top + 14 * k + 9, {"font-size": 11});
            });
        } else {
            const scale = d3.scale.linear().domain([picture.low, picture.high]).range([top + barHeight, top]);
            drawPixels(svg, d3.range(1, 256), 1, true, palette, {x: left, y: top, width: 12, height: barHeight});
            drawAxis(svg, scale, "right", [left + 12, 0], scale.ticks(4));
        }
        return svg.node();
    }

    return (parent, figure, size) => (figure.panels ? drawPicture : drawPlot)(parent, figure, size);
})();
