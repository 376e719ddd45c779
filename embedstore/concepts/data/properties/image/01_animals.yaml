# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  animal: ""
  mammal: four legs, furry, maybe black fur, maybe white fur, maybe grey fur, maybe brown fur, maybe ginger fur, maybe golden fur, maybe black and white fur, maybe striped fur, maybe spotted fur
  fish: fins, gills, scales, swimming, maybe silvery scales, maybe orange scales, maybe yellow scales, maybe blue scales, maybe red scales, maybe brown scales, maybe striped scales, maybe spotted scales | underwater, water
  reptile: scaly, long tail, maybe green scales, maybe brown scales, maybe black scales, maybe yellow scales, maybe red scales, maybe striped scales, maybe spotted scales | bare ground, rocks
  amphibian: moist skin, bulging eyes, four legs | pond, moss, leaf litter
  insect = bug: six legs, antennae, jointed legs, exoskeleton, tiny, maybe black body, maybe brown body, maybe green body, maybe red body, maybe yellow body, maybe blue body, maybe striped body, maybe spotted body | leaves
  arachnid: eight legs, jointed legs, exoskeleton
  crustacean: jointed legs, exoskeleton, antennae, hard shell | seabed, underwater
  mollusc = mollusk: soft body
  dinosaur: scaly, long tail, sharp teeth, huge, claws, bony plates, long neck, skeleton, massive scaly body, long heavy tail, huge toothy skull, tiny arms, thick hind legs, spiked back, leathery hide, green and brown hide | museum

mammal:
  dog = canine = puppy: wet nose, floppy ears, long snout, tongue out, panting, paws, black nose, muzzle, short fur, long fur, furry face with a dark nose, wagging tail, hanging pink tongue, tan and white coat, fluffy white coat, soulful brown eyes, broad furry muzzle, drooping furry ears, sitting on its haunches, shaggy face | collar, leash, lawn
  cat = feline = kitten = kitty: whiskers, pointed ears, slit pupils, paws, pink nose, long tail, striped fur, soft fur, curled up, green eyes, tabby markings, long white whiskers, almond-shaped eyes, small triangular ears, round furry face, ginger and white fur, sleek black fur, small triangular nose, lounging, tucked paws, grey striped coat | sofa, blanket, windowsill
  horse = equine = pony = foal = stallion = mare: mane, hooves, long legs, long face, flowing tail, arched neck, glossy coat, galloping, trotting, muscular body, not furry, flowing mane, chestnut coat, white blaze, long muscular neck, powerful hindquarters, dark mane and tail, long slender legs with hooves, cantering, sleek bay coat, flared nostrils | saddle, bridle, reins, paddock, rider
  cow = cattle = calf = bovine: hooves, udder, horns, broad muzzle, black and white patches, brown hide, grazing, bulky, not furry, wide wet nose, ears that stick out sideways, heavy barrel-shaped body, spotted hide, short curved horns, chewing cud, reddish brown hide with a white face, dewlap, broad flat forehead, black hide, bony hips, swishing tail | pasture, ear tag, barn, farm, green pasture, grazing herd
  sheep = lamb = ewe: woolly, thick white fleece, hooves, black face, grazing, thin legs, dense curly wool, cream fleece, woolly body on thin legs, narrow bare face, ears that stick out sideways | pasture, flock, hills, ear tag, green pasture
  goat: curved horns, chin beard, hooves, short tail, coarse coat, climbing, horizontal pupils, backswept horns, narrow face, drooping ears, white and brown coat | rocks, farmyard
  pig = hog = piglet = swine: flat round snout, pink skin, curled tail, hooves, plump, bristly, not furry, pink snout with two nostrils, floppy triangular ears, barrel-shaped body, short legs, rooting in the ground | mud, straw bedding, farmyard
  donkey, mule: long ears, grey fur, hooves, short upright mane, white muzzle | paddock, cart
  zebra: black and white stripes, short upright mane, hooves, grazing, not furry, striped legs, striped neck, striped rump, black muzzle | savanna, herd
  deer = stag = fawn = doe: antlers, brown fur, thin legs, hooves, large ears, white rump, white spots, slender build, grazing, branching antlers, tan coat, slender neck, alert upright ears, short white tail, spotted reddish coat, long slender legs with hooves, narrow face with a black nose, standing alert | forest, meadow, tall grass, clearing, woodland edge, dry grass
  antelope: curved horns, thin legs, hooves, tawny fur, slender build, white belly, grazing | savanna, dry grass, herd
  bear: thick fur, stocky build, round ears, claws, long snout, large paws, brown fur, black fur, shaggy coat, massive furry body, small rounded ears on a broad head, tan muzzle, humped shoulders, thick black fur, grizzled brown fur, lumbering on all fours, heavy clawed paws, short thick legs, broad head, foraging | forest, river
  rodent: whiskers, beady eyes, buck teeth, round ears, small paws, brown fur
  primate: grasping hands, long arms, bare face, climbing, forward-facing eyes, not four legs | branches, jungle
  big cat: whiskers, large paws, long tail, fangs, round ears, prowling, muscular body
  marsupial: grey fur
  marine mammal: smooth wet skin, flippers, streamlined, swimming, not furry, not four legs | sea, water
  elephant = african elephant = indian elephant = tusker: trunk, tusks, large ears, wrinkled grey skin, thick legs, huge, not furry, long hanging trunk, curved ivory tusks, fan-shaped ears, pillar-like legs, massive grey body, domed forehead, dusty wrinkled hide, flapping ears, slow heavy walk, grey-brown hide, raised trunk, sloping back | savanna, herd
  rhinoceros = rhino: horn on the nose, thick hide, grey skin, bulky, short legs, not furry | savanna
  hippopotamus = hippo: barrel-shaped body, huge open mouth, grey skin, small ears, not furry | river, murky water
  giraffe: long neck, patchwork coat, long legs, brown patches, short knobbed horns, tall, hooves, not furry, very long spotted neck, tan patches with white lines, stilt-like legs, sloping back, short upright mane, browsing treetops | savanna, acacia
  camel = dromedary = arabian camel: hump, long curved neck, long legs, sandy brown coat, drooping lips, humped back, knobbly knees, shaggy tan coat, long-lashed eyes, broad padded feet, long narrow face with thick lips, kneeling, tall and gangly, beige fur, small head held high, plodding | desert, sand dunes, desert sand
  llama, alpaca: long neck, woolly, upright ears, thin legs | mountains, pasture
  bison = buffalo, yak, musk ox: shaggy coat, hump, curved horns, large head, dark brown fur | grassland, herd
  wolf = timber wolf = grey wolf: grey fur, pointed ears, long snout, yellow eyes, thick fur, bushy tail, grizzled grey coat, thick neck ruff, amber eyes, long pale muzzle, erect furry ears, lean long-legged build, piercing stare, grey and white face, broad furry cheeks, white muzzle, loping | snow, forest, snowy woods
  fox = red fox: ginger fur, bushy tail, pointed ears, narrow snout, white throat, white tail tip, rusty red coat, white-tipped bushy tail, black lower legs, large triangular ears, white chest, slender pointed muzzle, orange face with white cheeks, slim legs, alert stare | forest, meadow, snow
  coyote, jackal, dingo, dhole: tawny fur, pointed ears, narrow snout, bushy tail, slender build | scrubland
  hyena, african hunting dog: spotted fur, round ears, sloping back, dark muzzle | savanna
  raccoon: masked face, ringed tail, grey fur, pointed snout, grasping hands, black mask around the eyes, black-ringed bushy tail, grizzled grey coat, white eyebrows and muzzle, white-edged ears, nimble front paws, hunched back, peering out, grey and black fur, rummaging | tree trunk, night
  badger: black and white striped face, grey fur, short legs, claws, stocky build | burrow
  otter: wet fur, whiskers, webbed feet, long body, brown fur, swimming, flat head, sleek wet brown coat, pale throat, broad whiskered muzzle, tiny round ears, thick tapering tail, floating on its back, head poking out of the water, dark glossy fur, long supple body, broad black nose, paws held up | river, riverbank, rocks by the water
  weasel, ferret, mink, polecat, stoat, marten, mongoose: long body, short legs, small head, brown fur, pale underside
  skunk: black and white fur, white stripe down the back, bushy tail, short legs, black fur with two white stripes, raised plume of a tail, thin white stripe on the forehead, small pointed black face, low waddling body, bold white on black, fluffy black tail, nose to the ground, glossy black coat | grass
  meerkat: standing upright, dark eye patches, tawny fur, pointed snout | sandy ground, burrow
  rabbit = bunny, hare: long ears, short tail, hind legs, soft fur, whiskers, crouching, long upright ears, fluffy cotton tail, twitching nose, large dark eye on the side of the head, round crouched furry body, grey-brown fur, fluffy white fur, long hind feet, nibbling grass, brown speckled fur, erect ears, rounded rump, split upper lip | grass
  hedgehog, echidna: short spines, pointed snout, round body, short legs, not furry | leaf litter
  mole (animal): velvety black fur, digging claws, pink nose, tiny eyes | soil
  shrew: long pointed snout, tiny eyes, velvety grey fur, thin tail, tiny, whiskers, tapering whiskered snout, tiny grey-brown furry body, ears hidden in fur, tiny pink feet, dense dark velvety coat, scurrying, trunk-like nose, dark grey-brown fur, short legs, small and plump, rooting about | leaf litter, soil, mossy ground
  bat (animal): leathery wings, large ears, hanging upside down, flying, not four legs | cave, night
  sloth: long arms, long claws, shaggy coat, hanging | branches, jungle
  armadillo, pangolin: bony plates, banded, pointed snout, claws, not furry | bare ground
  anteater, aardvark, tapir: long snout, claws, coarse coat
  platypus: flat bill, webbed feet, flat tail, wet fur | stream
  red panda = lesser panda: reddish brown, ringed tail, white face markings | branches
  lynx = bobcat, caracal: tufted ears, short tail, spotted fur, large paws | snow, forest

dog:
  terrier, airedale, schnauzer, affenpinscher, griffon, cairn, dandie dinmont, wheaten: wiry coat, bearded muzzle, bushy eyebrows, short legs
  yorkshire terrier, silky terrier: long silky coat, tan face, pointed ears, tiny, not floppy ears
  bull terrier, pit bull, staffordshire: muscular body, broad chest, large head, not long fur
  retriever, labrador: golden fur, black fur, broad head, thick tail
  spaniel, setter: long feathered ears, silky wavy coat, brown and white
  hound, beagle, foxhound, coonhound, bloodhound, basset, bluetick, redbone: long drooping ears, drooping jowls, brown and white, sniffing, not long fur
  greyhound, whippet, saluki, borzoi, deerhound, wolfhound, afghan hound: slender build, long legs, narrow head, deep chest
  poodle, bichon: curly fur, clipped coat, fluffy
  bulldog, pug, boxer: flat face, wrinkled face, stocky build, drooping jowls, not long snout, not long fur
  husky, malamute, eskimo dog, elkhound, keeshond: thick fur, pointed ears, grey and white face, blue eyes, curled tail, not floppy ears | snow, sledge
  collie = sheepdog, kelpie, briard, bouvier, komondor: shaggy coat, black and white fur, white blaze | pasture
  german shepherd = alsatian, malinois, groenendael: black and tan coat, pointed ears, bushy tail, not floppy ears
  dachshund, corgi, pembroke: short legs, long body
  chihuahua, papillon, miniature pinscher: tiny, large ears, big eyes, not floppy ears
  dalmatian: black spots, white fur, not long fur
  pomeranian, samoyed, chow, spitz, shiba inu, akita, basenji: fluffy, curled tail, pointed ears, not floppy ears
  maltese, shih tzu, pekinese, lhasa, havanese, japanese chin: long silky coat, flat face, tiny, white fur, not long snout
  mastiff, great dane, saint bernard, newfoundland, leonberger, great pyrenees, mountain dog, kuvasz: large head, drooping jowls, broad chest, huge
  rottweiler, doberman: black and tan coat, muscular body, glossy coat, not long fur
  pointer, vizsla, weimaraner, ridgeback: sleek short coat, long legs, slender build, not long fur
cat:
  tabby, tiger cat, bengal, egyptian mau, egyptian cat, abyssinian: spotted fur, brown fur, short fur
  siamese, birman, ragdoll: blue eyes, dark face, cream fur, not striped fur, not green eyes
  persian, maine coon: long fur, fluffy, bushy tail
  sphynx: hairless wrinkled skin, large ears, not furry, not soft fur, not striped fur
  british shorthair, russian blue: grey fur, round face, short fur, not striped fur
cow:
  bull, ox, water buffalo: curved horns, muscular body, thick neck, not udder
sheep:
  ram, bighorn, ibex: curved horns, spiral horns | rocks, mountains
pig:
  wild boar = boar, warthog: tusks, coarse dark coat, not pink skin, not curled tail | forest
deer:
  elk, moose, reindeer = caribou: broad antlers, dark brown fur, long face, not white spots | snow, tundra
antelope:
  gazelle, impala, springbok, oryx, kudu, hartebeest, wildebeest: ringed horns, side stripe
bear:
  polar bear = ice bear: white fur, black nose, not brown fur, not black fur | snow, ice floe
  panda = giant panda: black and white fur, dark eye patches, not brown fur | bamboo
  brown bear = grizzly, black bear, sloth bear: hump
rodent:
  mouse (animal), rat: hairless tail, pointed snout, grey fur, pink nose, large ears, tiny, big round thin ears, long thin bare tail, shiny black eyes, tiny pink paws, small grey-brown furry body, pointed whiskered nose, nibbling, grey-brown fur, crouched and alert, thin pink ears, sniffing
  hamster, gerbil: cheek pouches, golden fur, round body, pink nose, fluffy, tiny, golden and white fur, plump ball of fur, stuffed cheeks, tiny pink paws, stubby tail, shiny black eyes, holding food in its paws, short legs, sandy orange back, white belly | sawdust, cage, held in a hand, wood shavings
  guinea pig, chinchilla: round body, patchy coat, short legs | hay, cage
  squirrel: bushy tail, grey fur, sitting upright, climbing, tufted ears, big bushy tail curled over the back, holding a nut, reddish fur, white belly, sitting up on its haunches, clinging to bark, grey coat with a pale belly, plume of a tail, eating with its paws, alert pose | tree trunk, branches
  chipmunk: striped back, cheek pouches | rocks
  beaver, muskrat: flat tail, wet fur, webbed feet, stocky build, swimming, broad paddle-shaped tail, large orange front teeth, glossy dark brown coat, plump hunched furry body, blunt whiskered face, waterlogged fur, blunt snout | river, pond, gnawed sticks, muddy bank
  porcupine: quills, spiky, round body, short legs, long sharp quills, black and white banded spines, coat of bristling spines, blunt dark face, hunched spiny back, pale-tipped bristles, crest of long bristles, black and white quills, waddling, dark round bulk, prickly outline | bare ground
  marmot, groundhog, prairie dog, capybara: stocky build, short legs, sitting upright | burrow, grassland
primate:
  monkey, macaque, baboon, langur, colobus, guenon, capuchin, marmoset, patas, titi: long tail, brown fur, sitting
  ape, gibbon, siamang: black fur, flat nose
  gorilla: black fur, broad chest, silver back, heavy brow, knuckle walking
  chimpanzee = chimp, bonobo: black fur, large ears, wrinkled face, heavy brow, knuckle walking, coarse black hair, pale bare face, protruding muzzle, long hairy arms, deep-set brown eyes, ears that stick out, squatting, long dark fingers, hunched sitting posture, expressive face, hairy shoulders
  orangutan: long orange hair, cheek pads, hanging
  lemur, indri: ringed tail, big eyes, grey fur
big cat:
  lion = lioness: mane, tawny fur, broad muzzle, tufted tail, lying down, shaggy golden mane, sandy golden coat, broad tawny face, amber eyes, white chin, heavy tawny paws, resting in the sun, dark shaggy ruff, uniform tan fur, lying with its head up, massive head | savanna, dry grass
  tiger: orange and black, striped fur, white cheeks, stripes, orange coat with black stripes, striped face, white ruff on the cheeks, long striped tail, amber eyes, white chest with black stripes, bold black stripes, rusty orange fur, white patches above the eyes, massive head | jungle
  leopard, jaguar, snow leopard, ocelot: rosettes, spotted fur, golden fur, golden coat with black rosettes, spotted face, long spotted tail, pale spotted belly, pale green eyes, dense black spots, stalking, broad whiskered face | branches
  cheetah: black spots, slender build, tear marks on the face, long legs | savanna
  cougar = puma = mountain lion, panther: tawny fur, small head | rocks
marsupial:
  kangaroo, wallaby: hind legs, thick long tail, standing upright, long ears, short arms, hopping, brown fur, powerful hind legs, long hind feet, small forearms held at the chest, upright on its hind legs, long tapering tail on the ground, sandy grey coat, narrow face with tall ears, pouch, not four legs, reddish brown coat, leaning forward, muscular haunches, bounding, deer-like head | grassland, scrubland, dry grass
  koala: fluffy round ears, large black nose, climbing | eucalyptus, tree trunk
  wombat: stocky build, short legs, brown fur | burrow
  opossum = possum: white face, pointed snout, hairless tail, pink nose, black ears, beady eyes, pointed white face with a pink nose, grizzled grey coat, long bare tail, thin black ears, dark round eyes, pink toes, pale pointed face, grey bristly fur | night, branches, camera flash
marine mammal:
  whale, humpback: tail flukes, blowhole, huge, breaching, dark back, spray, tail fluke raised above the water, huge dark body, long pectoral fins, grooved throat, spout of mist, arched back breaking the surface, black and white skin, surfacing, vast size | open water, deep blue water, ocean surface
  orca = killer whale: black and white, tall dorsal fin, breaching
  dolphin, porpoise: dorsal fin, beak-like snout, grey skin, leaping, blowhole, curved dorsal fin, sleek grey body, smiling mouth, rounded forehead, leaping out of the water, pale underside, arching through the air, blue-grey back, surfacing | turquoise water, splash, blue pool water
  seal (animal), sea lion: whiskers, plump, big dark eyes, wet fur, basking, sleek blubbery body, round head without ears, short front flippers, spotted grey coat, long-whiskered muzzle, lying on its belly, glossy wet skin, head poking out of the water, hauled out, round dark eyes, torpedo-shaped body, raised head, silvery grey fur | rocky shore, beach, ice floe
  walrus: tusks, whiskers, wrinkled | ice floe
  manatee, dugong: grey skin, round body, blunt snout | underwater

fish:
  shark, hammerhead: dorsal fin, sharp teeth, pointed snout, grey skin, white belly, streamlined, gill slits, not scales, tall triangular dorsal fin, torpedo-shaped grey body, crescent tail fin, rows of jagged teeth, stiff pectoral fins, cruising underwater, grey back, conical snout, gaping mouth | deep blue water
  ray = stingray = manta: flat diamond-shaped body, wing-like fins, thin whip tail, gliding, not scales, broad flat wings underwater, long barbed tail, flat grey disc, eyes on top of a flat body, spotted back, white underside, rippling fin edges, kite-shaped outline, flapping underwater, dark back, wide triangular fins | seabed, sandy bottom
  eel, moray: long body, smooth wet skin, jaws, not scales | rocks
  trout, salmon, coho, char: speckled skin, silvery scales, pink side stripe, streamlined, dark-spotted silver flanks, olive back, slender speckled body, spotted tail fin, wet glistening skin, long slim body, black speckles, rainbow sheen, seen side on, freshly caught | river, held in a hand
  carp = koi, tench, bass, perch, pike, bream, barracouta, gar, sturgeon, catfish: large scales, olive green, dorsal fin | held in a hand, lake, fisherman
  aquarium fish = tropical fish, goldfish, guppy, betta, cichlid, angelfish, rock beauty: colourful, flowing fins, orange, bright stripes, bright orange scales, vivid blue and yellow scales, translucent fins, fan-shaped tail fin, tall thin body, shimmering scales, neon colours, round staring eye, pouting mouth, seen side on | aquarium, water plants, gravel
  clownfish = anemone fish: orange and white bands | sea anemone, coral reef
  tuna, mackerel, sardine, herring, cod, anchovy, swordfish: silvery scales, forked tail, streamlined | shoal, crushed ice
  flatfish, flounder, plaice, halibut, sole (fish): flat oval body, mottled, both eyes on one side, fringe of fins, camouflage, flat brown speckled body, lying flat on the sand, sand-coloured skin, fin running around the body, small fan tail, twisted face, brown upper side, orange spots, half buried, pale blind side | seabed, sandy bottom
  pufferfish = puffer, lionfish: spiky, spots, round body | coral reef
  seahorse: curled tail, long snout, bony plates, not scales | seaweed
reptile:
  snake = serpent, python, boa = boa constrictor, viper, adder, mamba, rattlesnake, diamondback, sidewinder: legless body, coiled, forked tongue, patterned scales, long and thin, slithering, long scaly coils, banded scales, wedge-shaped scaly head, winding body, glossy scales, lidless eyes, diamond-patterned back, loops and curves, raised head, long tube-like body, striped length
  cobra: flared hood, raised head, coiled, forked tongue
  lizard, gecko, iguana, skink, agama, anole, whiptail, komodo dragon, gila monster: four legs, long toes, green scales, basking, ridged back, splayed legs, long tapering scaly tail, clawed toes, small scaly head, slender scaly body, sprawled on a rock, speckled brown scales, raised head | branches
  chameleon: curled tail, bulging eyes, green skin | branches
  turtle, terrapin, loggerhead: domed shell, flippers, patterned shell plates, wrinkled neck, swimming, not long tail, hard oval shell, scaly flippers, beaked head poking out of a shell, olive brown shell, yellow-striped neck, rounded carapace, paddling, stubby legs, stretched-out neck, hexagonal plates | underwater, pond
  tortoise: domed shell, stumpy legs, wrinkled neck, not long tail | grass
  crocodile, alligator, caiman: long toothy jaws, ridged back, bony plates, short legs, basking, long flat snout, armoured scaly back, protruding teeth, thick ridged tail, eyes just above the water, dark olive hide, gaping jaws, not bare ground, lying motionless, grey-green scales, low flat body, half submerged, knobbly hide | swamp, murky water, riverbank
amphibian:
  frog, bullfrog, tree frog: green skin, hind legs, webbed feet, wide mouth, crouching, sticky toes, mottled, warty skin, long folded hind legs, eyes on top of the head, glossy green back, squat body, blotchy brown skin, splayed toes, golden eyes, pale throat, bumpy olive skin, squatting | lily pads, wet ground
  toad: warty skin, brown, crouching, wide mouth
  salamander, newt, axolotl, eft: long tail, long body, spots
insect:
  butterfly, monarch, admiral, ringlet, lycaenid, swallowtail: patterned wings, orange wings, eyespots, colourful, outspread wings, proboscis, broad colourful wings, black-veined wings, white-spotted wing edges, clubbed antennae, wings folded upright, sipping nectar, maybe orange wings, maybe blue wings, maybe yellow wings, maybe white wings, maybe black wings, maybe brown wings, symmetrical wings, slender dark body, scalloped wing edges | flowers
  moth: patterned wings, fuzzy, feathery antennae, brown
  bee, bumblebee, honeybee: black and yellow, striped abdomen, fuzzy, transparent wings, fuzzy yellow and black body, pollen on the legs, small veined wings, furry thorax, gathering nectar, hovering at a flower, golden hairs, amber stripes, large compound eyes | flowers, pollen
  wasp, hornet: black and yellow, narrow waist, stinger, transparent wings
  ant, termite: segmented body, narrow waist, mandibles | soil, anthill
  beetle, weevil: wing cases, shiny black shell, iridescent, oval, mandibles, hard glossy wing cases, metallic green shell, domed back, segmented antennae, grooved black back, hooked legs, black body, seen from above, armoured thorax, crawling on the ground
  ladybird = ladybug: red shell, black spots, round body
  fly = housefly, mosquito, lacewing: transparent wings, compound eyes, thin legs
  dragonfly, damselfly: transparent wings, long thin abdomen, compound eyes | reeds, pond
  grasshopper, locust, cricket (insect), mantis, stick insect, leafhopper, cicada, aphid: hind legs, green, long body | grass, stem
  cockroach: flat oval body, glossy reddish brown shell, long feelers, spiny legs, long thread-like antennae, flat brown wings, shield behind the head, bristly legs, amber brown body, scuttling, not leaves, reddish brown, seen from above, flattened body, leathery wings | floor
  caterpillar, larva, grub: segmented body, many legs, bristly, soft body, crawling, long body, not six legs, not antennae, not jointed legs, not exoskeleton, plump green segments, rows of stubby legs, striped tubular body, tufts of bristles, chewing a leaf, clinging to a stem, bright green body, yellow and black bands, arched body | stem
arachnid:
  spider, tarantula, black widow, harvestman: long thin legs, round abdomen, hairy, fangs, eight long jointed legs, bulbous abdomen, banded legs, cluster of eyes, legs spread out, hanging from a thread, radiating legs, bent spindly legs | spider web
  scorpion: pincers, stinger, curled tail | sand
  tick, mite: flat oval body, tiny | skin
crustacean:
  crab: pincers, wide flat shell, eye stalks, orange legs, raised claws, broad rounded carapace, jointed legs spread sideways, reddish shell, scuttling sideways, eight walking legs, knobbly shell, claws folded in front | sand, rock pool
  lobster, crayfish: pincers, segmented tail, long feelers, red shell, two large claws, long armoured body, fan-shaped tail, bright red claws, long whip-like antennae, dark mottled shell, scarlet body, claws held forward, curled tail, thin walking legs, spiny carapace | plate
  shrimp = prawn, krill: curled segmented body, long feelers, translucent body, pink
  woodlouse = isopod: segmented body, many legs, grey | soil
mollusc:
  snail: spiral shell, eye stalks, slimy, crawling, coiled brown shell, glistening soft foot, two pairs of tentacles, banded whorls, shell carried on the back, slime trail, round brown whorl, stretched-out grey body, raised feelers, glossy shell | leaves
  slug, sea slug: slimy, eye stalks, long body | leaves
  octopus, squid, cuttlefish: tentacles, suckers, big eyes | underwater
  clam, mussel, oyster, scallop, conch, nautilus, chiton, seashell: ridged shell, mother of pearl | sand
animal:
  jellyfish: translucent body, tentacles, bell-shaped, glow | deep blue water
  starfish: five arms, star-shaped, bumpy | rock pool, sand
  sea urchin: spiky, spherical | seabed
  sea anemone, coral, sea cucumber: tentacles, branching, colourful | coral reef, underwater
  worm = earthworm, flatworm, nematode, leech: legless body, long and thin, segmented body, slimy, coiled, soft body, pink skin, thin wriggling body, ringed pink body, smooth tube without a head, moist glistening skin, s-shaped curve, translucent body, tangled loops, limbless, looped body, pinkish brown, wriggling, tapering at both ends | soil
  centipede, millipede: many legs, segmented body, long body | leaf litter
