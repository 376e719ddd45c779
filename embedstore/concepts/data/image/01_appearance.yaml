# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

colours (look):
  other: [
    red: the colour red, orange: the colour orange, yellow: the colour yellow, green: the colour green,
    blue: the colour blue, purple = violet: the colour purple, pink: the colour pink, brown: the colour brown,
    black: the colour black, white: the colour white, grey = gray: the colour grey, beige: the colour beige,
    gold = golden: the colour gold, silver: the colour silver, turquoise: the colour turquoise,
    black and white = monochrome = greyscale, colourful = colorful = multicoloured, pale: pale colours, dark, bright,
    pastel colours, neon colours, muted colours, warm colours, cool colours, earth tones, iridescent, sepia, two-tone,
    red and white, blue and white, black and yellow, orange and black, brown and white, rainbow colours,
    bronze: the colour bronze, ivory: the colour ivory, colour gradient, faded colours
    ]
  red: [dark red = maroon, bright red = scarlet, crimson]
  blue: [light blue, dark blue = navy blue, teal: the colour teal, cyan, indigo]
  green: [light green, dark green, olive green, lime green]
  brown: [light brown = tan, dark brown, reddish brown, khaki, ochre]
  pink: [hot pink = magenta, pale pink]
  purple: [lilac: the colour lilac]
  grey: [light grey, dark grey]

patterns (look):
  stripes: [horizontal stripes, vertical stripes, diagonal stripes, pinstripes, black and white stripes, hazard stripes]
  spots: [polka dots, white spots, black spots, rosettes: rosette markings on fur, eyespots]
  other: [
    stripes = striped, spots = spotted: a spotted pattern, checks = chequered = checkered: a chequered pattern,
    plaid = tartan, floral pattern, camouflage, zigzag, grid: a grid pattern, swirls, speckled, blotchy, marbled,
    mottled, dappled, banded, streaked, patchwork, paisley, herringbone, houndstooth, chevrons, argyle, tie-dye,
    animal print, geometric pattern, mosaic, honeycomb pattern, concentric circles, radial pattern, lattice, crosshatch,
    parallel lines, wavy lines, scalloped edge, ornate pattern, repeating pattern, diamond pattern, starburst,
    stained glass, embroidery, engraving, filigree
    ]

textures (look):
  other: [
    furry, fluffy, shaggy, hairy, woolly, scaly, spiky, smooth, rough, bumpy, wrinkled, cracked, shiny = glossy,
    matte: a matte surface, transparent, wet, dusty, muddy, rusty, woven, knitted, braided, porous, veined, ribbed,
    frilly, bubbly, slimy, fuzzy, bristly, feathery, leathery, silky, velvety, waxy, warty, knobbly, pitted, grooved,
    corrugated, crumpled, pleated, quilted, perforated, fibrous, flaky, powdery, gritty, crystalline, glittery,
    metallic, polished, frosted, translucent, spongy, sticky, greasy, crusty, layered, segmented, tangled, twisted,
    coiled, cobwebbed, rippled, studded, tufted, serrated, embossed, crocheted, charred, gnarled, juicy, creamy
    ]

condition (look):
  other: [
    brand new, worn out, antique = vintage, modern, futuristic, broken, shattered, dented, scratched, torn, burnt,
    melted, frozen, rotten, mouldy = moldy, wilted, ripe, unripe, dried, peeled, sliced, dirty, clean, stained,
    weathered, peeling paint, overgrown, abandoned, ruined, flooded, messy, tidy, empty, crowded, stacked, folded,
    wrapped, inflated, upside down, toppled, hanging, snow-covered, handmade, luxurious, decorated, painted
    ]

shapes (look):
  other: [
    round = circular, oval, square: a square shape, triangular, cylindrical, pointed, curved, spiral,
    flat: a flat shape, long and thin, boxy, streamlined, branching, symmetrical, irregular outline, tiny, huge,
    rectangular, spherical, conical, cubic, hexagonal, star-shaped, heart-shaped, crescent, ring-shaped, disc = disk,
    bell-shaped, fan-shaped, pear-shaped, teardrop shape, wedge: a wedge shape, cross shape, arrow: an arrow shape,
    tall, wide, slender, plump, bulky, tapered, hollow, jagged, angular, forked, winding, straight lines, sharp edges,
    rounded corners, asymmetric, tubular, hole, slit, cluster: a cluster of things, row of objects, pile = heap,
    pair of objects, single object, scattered objects
    ]

materials (look):
  wood: [
    plywood, bamboo: bamboo stalks, driftwood, planks, logs: wooden logs, dark wood, light wood, wood grain,
    cork: cork material, sawdust, wood chips
    ]
  metal: [
    chrome, steel, stainless steel, cast iron, wrought iron, aluminium = aluminum, copper, brass, foil, sheet metal
    ]
  fabric: [
    denim, lace, cotton, wool, silk, satin, velvet, linen, canvas, felt: felt fabric, fleece, corduroy, tweed, nylon,
    burlap = hessian, tulle, upholstery, tarpaulin = tarp
    ]
  stone: [marble, granite, sandstone, limestone, slate: slate stone, cobblestones, pebbles, flagstones, basalt]
  ceramic: [porcelain, terracotta, glazed pottery]
  plastic: [polystyrene = styrofoam, cling film = plastic wrap, bubble wrap, vinyl: vinyl plastic, acrylic sheet]
  paper: [tissue paper, wrapping paper, graph paper, parchment, wallpaper]
  other: [
    wood = wooden, metal, glass, plastic, rubber, leather, fabric = cloth = textile, paper, cardboard, ceramic, stone,
    brick, concrete, asphalt = tarmac, tiles, sand, gravel, soil = dirt, straw, wicker, rope, wire, ice, foam, fur,
    feathers, skin, bone, suede, clay, mud, plaster, stucco, wax, chalk, charcoal, coal, ash: grey ash,
    crystal: a crystal mineral, gemstone, mesh, carbon fibre, yarn, thread, string, beads, sequins, mulch, rubble,
    thatch, oil: liquid oil, paint, ink, gel: clear gel, powder, liquid, steam: rising steam, dust, mother of pearl
    ]

light and weather (setting):
  clouds: [storm clouds, fluffy clouds, wispy clouds]
  sky: [blue sky, overcast sky, night sky, orange sky, starry sky]
  rain: [drizzle, downpour]
  snow: [snowfall, blizzard, snowdrift]
  other: [
    shadow, reflection, silhouette, backlit, sunlight = sunshine = sunny, camera flash, neon light, sky,
    clouds = cloudy, horizon, sunset, night = nighttime, fog = mist = foggy, rain = rainy, snow = snowy, smoke,
    fire = flames, sunrise = dawn, dusk = twilight, daylight = daytime, golden hour, moonlight, candlelight, dim light,
    spotlight, fluorescent light, stage lighting, city lights, dappled light, sunbeams, long shadows, shade, glow,
    sparks, embers, explosion, haze, smog, hail, frost, icicles, dew, raindrops, puddle, lightning, thunderstorm,
    tornado, sandstorm, windy, rainbow, aurora: the northern lights, sun, moon, stars: stars in the sky, planet,
    galaxy: a galaxy in space, outer space, contrail, spring season, summer, autumn = fall, winter, drought, wildfire,
    splash, spray, bubbles, ripples, dust cloud
    ]
