# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  bird: beak, feathers, wings, tail feathers, thin legs, perching, flying, feathered body, small pointed beak, folded wings, round dark eye, clawed feet, perched on a twig, outspread wings, maybe black feathers, maybe white feathers, maybe grey feathers, maybe brown feathers, maybe rusty brown plumage, maybe yellow feathers, maybe orange feathers, maybe red feathers, maybe blue feathers, maybe green feathers, maybe black and white plumage, maybe streaked plumage, maybe colourful plumage | branches

bird:
  waterbird: webbed feet, long beak, long neck, swimming, long narrow wings, white feathers, not perching | water, sea, lake
  landbird: short beak, small round body, gripping toes, brown feathers, colourful plumage | forest, leaves
  seabird: webbed feet, not perching | sea, waves, rocky shore
  waterfowl: webbed feet, swimming, flat bill, not perching, not thin legs | lake, pond
  wading bird = shorebird: long legs, long beak, wading, not perching | shallow water, mudflat, marsh
  songbird: small round body, short beak | twigs, leaves
  bird of prey = raptor: hooked beak, talons, broad wings, soaring, brown feathers, not thin legs | sky
  game bird: plump, short beak, speckled feathers, walking, not flying, not perching | grass
  parrot, macaw, parakeet = budgerigar, lorikeet, african grey, lovebird, conure: hooked beak, colourful plumage, green feathers, long tail | cage, perch
  cockatoo, cockatiel: crest, white feathers, hooked beak
  pigeon, dove: grey feathers, small head, plump, iridescent neck | pavement
  woodpecker, sapsucker: chisel-like beak, black and white plumage, red crown, clinging to bark, barred back | tree trunk
  flicker: barred brown back, spotted belly, black bib, long beak | tree trunk
  hummingbird, violetear: needle-like beak, iridescent feathers, hovering, tiny, green feathers | flowers, bird feeder
  kingfisher: dagger-like beak, large head, blue feathers, crest, white collar | river
  bee eater, jacamar, roller (bird): long curved beak, colourful plumage, eye stripe
  toucan, hornbill: huge colourful beak, black feathers | jungle
  cuckoo, coucal: long tail, curved beak, brown back, white belly, slender build, spotted undertail | leaves
  ani: black feathers, thick beak, long tail, ridged beak, glossy plumage | scrubland
  roadrunner = geococcyx: long tail, crest, streaked plumage, running | desert
  nightjar, nighthawk, whip poor will, chuck will widow: mottled brown plumage, camouflage, tiny beak, flat head, big eyes | leaf litter
  swift: pointed wings, dark plumage, forked tail | sky
  ostrich, emu, rhea, cassowary: long neck, long legs, shaggy plumage, small head, not flying, not perching | savanna
  kiwi (bird): long beak, shaggy plumage, round body, not flying, not perching

seabird:
  gull = seagull, kittiwake: white head, grey back, yellow beak, black wingtips, white belly | beach
  tern: black crown, forked tail, pointed wings, white feathers, pointed orange beak | beach
  albatross: long narrow wings, hooked beak, large beak, gliding, dark wings, swimming | open water
  black footed albatross, sooty albatross: long narrow wings, hooked beak, gliding, dark brown plumage, dark beak, pale face marking | open water
  fulmar, petrel, shearwater: stiff straight wings, grey feathers, hooked beak, gliding | open water
  pelican: throat pouch, long beak, long neck, broad wings, swimming | pier
  cormorant, shag, anhinga: black feathers, long neck, hooked beak, upright posture, wings held out to dry | rocks
  frigatebird: forked tail, black feathers, red throat, long narrow wings, soaring | sky
  jaeger, skua: dark brown plumage, pointed wings, long central tail feathers, black crown
  puffin: large orange beak, black back, white face, orange legs, white belly | cliff
  auk, auklet, guillemot, murre, murrelet, razorbill: stocky build, dark back, short wings, short tail, white facial plumes, stubby orange beak, upright posture, swimming | cliff, rocks
  penguin: black back, white belly, flippers, standing upright, not flying, not thin legs | ice, snow
  gannet, booby: dagger-like beak, white feathers, black wingtips, diving | cliff
waterfowl:
  duck, mallard, drake, gadwall, teal (bird), wigeon, eider, duckling: green head, brown feathers, orange legs, plump
  merganser: thin red beak, shaggy crest, long body, not flat bill
  goose: long neck, grey feathers, orange beak, plump | grass
  swan: long curved neck, white feathers, orange beak
  grebe, loon: pointed beak, red eyes, slender neck, dark back, sitting low in the water, not flat bill
  coot, moorhen, gallinule: black feathers, forehead shield, long toes, not flat bill, not webbed feet | reeds
wading bird:
  heron, egret, bittern: long curved neck, dagger-like beak, grey feathers, white feathers | reeds
  stork, crane (bird), spoonbill, ibis, limpkin: long neck, white feathers, black wingtips
  flamingo: pink feathers, long curved neck, bent beak, pink legs | lagoon
  sandpiper, plover, dunlin, redshank, dowitcher, turnstone, curlew, snipe, godwit, avocet, oystercatcher: speckled feathers, white belly, thin beak | beach
songbird:
  sparrow, pipit, lark, longspur: streaked brown back, conical beak, brown feathers, eye stripe, streaked breast | grass
  finch, brambling, linnet, siskin, crossbill, redpoll: conical beak, wing bars, notched tail
  goldfinch, canary: yellow feathers, black wings, conical beak, wing bars | thistle
  grosbeak: thick beak, wing bars, stocky build
  bunting: conical beak, bright plumage
  indigo bunting, blue grosbeak, bluebird: blue feathers, conical beak, blue head, blue wings
  lazuli bunting: blue head, orange breast, white belly, wing bars, conical beak
  painted bunting: blue head, red breast, green back, colourful plumage, conical beak
  cardinal: red feathers, crest, black face mask, thick beak, red beak
  tanager: red feathers, black wings, thick beak
  robin: red breast, brown back, thin beak | lawn
  thrush, veery, ovenbird, waterthrush, thrasher: spotted breast, brown back, thin beak, eye ring | leaf litter
  wren: upright tail, brown feathers, barred wings, thin beak, eye stripe, tiny
  warbler, yellowthroat, redstart, chat, kinglet: thin beak, yellow breast, wing bars, olive back, streaked sides, tiny
  vireo: olive back, eye ring, pale underside, wing bars
  flycatcher, pewee, phoebe = sayornis, kingbird: upright posture, grey-olive back, wing bars, pale underside, peaked head
  blackbird, grackle, cowbird: black feathers, glossy plumage, pointed beak, yellow eyes, long tail | reeds, grass
  red winged blackbird: black feathers, red shoulder patch, pointed beak | reeds
  yellow headed blackbird: yellow head, yellow breast, black feathers, white wing patch | reeds
  bobolink: black belly, cream nape, white back patches, conical beak | tall grass
  meadowlark: yellow breast, black bib, streaked brown back, pointed beak | fence post, grassland
  oriole: black head, wing bars, pointed beak, bright plumage
  starling, myna: iridescent feathers, speckled feathers, yellow beak | lawn
  swallow, martin: forked tail, pointed wings, glossy blue back, pale underside | wire, sky
  jay: blue feathers, crest, long tail, white belly
  magpie: black and white plumage, long tail, iridescent feathers
  crow, raven, rook, jackdaw: black feathers, thick beak, glossy plumage, black legs, not small round body, not short beak
  nutcracker: grey feathers, black wings, pointed beak | conifer
  chickadee, tit, titmouse: black crown, white cheeks, black bib, tiny
  nuthatch, creeper = treecreeper: clinging to bark, thin beak, white belly, mottled back | tree trunk
  mockingbird, catbird: grey feathers, long tail, thin beak, black crown
  shrike: black face mask, hooked beak, grey back, black wings | thorns
  waxwing: crest, black face mask, silky tan plumage, yellow tail tip | berries
  towhee, junco: dark hood, white belly, conical beak, long tail, rusty sides | leaf litter
  bulbul, dipper = water ouzel, wagtail: thin beak, dark head, pale underside
bird of prey:
  eagle, bald eagle, osprey: white head, yellow beak, outspread wings
  hawk, falcon, kestrel, buzzard, kite (bird), harrier: streaked breast, barred tail, yellow legs
  owl: big eyes, round facial disc, tufted ears, mottled, not soaring | night
  vulture, condor: bald head, black feathers, hunched posture
game bird:
  chicken, hen, rooster = cock = cockerel, chick: red comb, wattle, brown feathers, pecking | farmyard, coop
  turkey: fanned tail, wattle, bald head, dark plumage
  pheasant, grouse, partridge, quail, ptarmigan, prairie chicken, bustard: mottled brown plumage, barred wings
  peacock: eyespots, fanned tail, iridescent feathers, blue neck, crest
