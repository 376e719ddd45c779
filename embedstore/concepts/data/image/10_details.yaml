# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

surfaces and finishes (look):
  other: [
    red paint, blue paint, white paint, black paint, yellow paint, green paint, silver paint, gold trim, chrome trim,
    brushed metal, riveted metal, hammered metal, galvanised metal, enamel, varnished wood, carved wood, painted wood,
    rough timber, carved stone, mossy stone, green glass, brown glass, frosted glass, cut glass, clear plastic,
    black plastic, white plastic, coloured plastic, black leather, brown leather, red fabric, blue fabric, white fabric,
    black fabric, patterned fabric, sheer fabric, draped fabric, white sand, red soil, dark soil, wet sand, green water,
    turquoise water, brown water, glowing screen, blank screen, smooth peel, dimpled peel, fuzzy peel,
    red flesh: red fruit flesh, white flesh: white fruit flesh, glaze: a shiny glaze, patina
    ]

markings and build of animals (part):
  other: [
    black head, white head, red head: an animal's red head, green head: an animal's green head, striped back, dark back,
    pale underside, spotted belly, streaked breast: a bird's streaked breast, neck ring, red throat, yellow throat,
    throat pouch, cheek pouches, cheek patch, black nose, white paws, white tail tip, black wingtips, orange wings,
    blue wings, wing cases: an insect's hard wing cases, striped abdomen, orange legs, pink legs, sticky toes,
    long arms, long toes, grasping hands, flat head, large head, small head, broad chest, arched neck, stocky build,
    slender build, silvery scales, green scales, translucent body, soft body, furry face, wrinkled face, drooping jowls,
    tongue out, bared teeth, neck frill, dewlap, ridged back, eye stalks, shaggy coat: an animal's shaggy coat
    ]

land seen from above (setting):
  other: [
    patchwork of fields, crop rows, irrigation circles, street grid, dense housing, scattered houses, road interchange,
    river delta, meandering river, cleared forest, burn scar, cloud cover, sea ice, contour lines, industrial roofs,
    parked vehicles, hedgerows, snowfield, dry riverbed, sediment plume
    ]

things underfoot and overhead (setting):
  other: [
    paving stones, decking, artificial turf, linoleum, stepping stones, straw bedding, muddy ground, stony ground,
    sandy ground, snowy ground, wet ground, grassy slope, tree-lined path, overhanging branches,
    canopy: a fabric canopy, trellis, pergola, netting, wire mesh, fence post, stone ledge, kitchen tiles,
    ceiling tiles, rafters
    ]
