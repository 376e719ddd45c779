# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

parts of animals (part):
  fur: [
    brown fur, black fur, white fur, grey fur, ginger fur = orange fur, golden fur, striped fur, spotted fur, curly fur,
    long fur, short fur, thick fur, wet fur, wiry coat: an animal's wiry coat, glossy coat: an animal's glossy coat,
    black and white fur, tawny fur
    ]
  feathers: [
    brown feathers, black feathers, white feathers, grey feathers, blue feathers, red feathers, yellow feathers,
    green feathers, speckled feathers, iridescent feathers, tail feathers, downy feathers, colourful plumage
    ]
  beak: [
    hooked beak, long beak, short beak, flat bill: a bird's flat bill, yellow beak, red beak, thin beak, thick beak
    ]
  tail: [
    long tail, bushy tail, short tail, curled tail, forked tail, ringed tail, flat tail, hairless tail, fanned tail
    ]
  ears: [pointed ears, floppy ears, round ears, long ears, large ears, tufted ears]
  eyes: [bulging eyes, big eyes, beady eyes, yellow eyes, green eyes, blue eyes, red eyes, compound eyes, closed eyes]
  wings: [outspread wings, folded wings, transparent wings, patterned wings, pointed wings, leathery wings]
  legs: [four legs, long legs, short legs, thin legs, six legs, eight legs, many legs, hind legs, jointed legs]
  horns: [curved horns, spiral horns]
  fins: [dorsal fin, pectoral fin]
  teeth: [fangs, sharp teeth, buck teeth]
  other: [
    head, face, eyes, nose, snout: an animal's snout, muzzle: an animal's muzzle, mouth, teeth, tongue, tusks, whiskers,
    ears, horns: an animal's horns, antlers, mane, long neck, beak, crest: a crest of feathers, wings, tail, legs, paws,
    claws, hooves, webbed feet, fins, shell: an animal's shell, antennae: an insect's antennae, tentacles, belly,
    hump: an animal's hump, udder, talons, flippers, gills, scales: scales on an animal's skin, quills, pincers,
    stinger, proboscis, mandibles, exoskeleton, spiral shell, domed shell, trunk: an animal's long trunk,
    pouch: a marsupial's pouch, wattle: a bird's red wattle, jaws, nostrils, wet nose, pink nose, long snout, flat face,
    forked tongue, slit pupils, eye ring, eye stripe, masked face: an animal's face with a dark mask, wing bars,
    red breast: a bird's red breast, yellow breast: a bird's yellow breast, white belly, white throat,
    black crown: a bird's black crown, white rump, white blaze: a white blaze on an animal's face, paw pads,
    tail flukes, blowhole, suckers: suckers on a tentacle, bony plates, thick hide, moist skin, green skin, grey skin,
    warty skin, segmented body, long body, round body, muscular body, legless body, skeleton, skull, footprints
    ]

mammals (thing):
  animal: [mammal, bird, fish, reptile, amphibian, insect = bug, arachnid, crustacean, mollusc = mollusk]
  mammal: [
    dog = canine, cat = feline, horse = equine, cow = cattle = bovine, sheep, goat, pig = hog = swine, donkey,
    mule: a mule animal, deer, antelope, bear, rodent, primate, big cat: a large wild feline predator, marsupial, whale,
    dolphin, seal: a seal on the shore, sea lion: a sea lion on a rock, walrus, manatee, elephant, rhinoceros = rhino,
    hippopotamus = hippo, giraffe, zebra, camel, llama, alpaca, bison = buffalo, yak, wolf, fox, coyote, jackal, hyena,
    raccoon, badger, otter, weasel, ferret, skunk, meerkat, rabbit = bunny, hare, hedgehog, mole: a burrowing mole,
    shrew, bat: a flying bat, sloth, armadillo, anteater, tapir, platypus, red panda, lynx = bobcat
    ]
  dog: [
    puppy, terrier, retriever, spaniel, hound, poodle, bulldog, husky, sheepdog = collie, german shepherd, pug,
    dachshund, chihuahua, dalmatian, beagle, greyhound
    ]
  cat: [kitten, tabby: a tabby feline, siamese cat, persian cat]
  horse: [pony, foal, stallion, racehorse]
  cow: [calf: a young calf, bull: a bull animal, ox]
  sheep: [lamb, ram: a horned ram]
  pig: [piglet, wild boar, warthog]
  deer: [stag, fawn: a young fawn, elk, moose, reindeer = caribou]
  antelope: [gazelle, wildebeest]
  bear: [brown bear = grizzly, polar bear, black bear, panda]
  rodent: [
    mouse: a small rodent mouse, rat, hamster, guinea pig: a pet cavy rodent, squirrel, chipmunk, beaver, porcupine,
    marmot
    ]
  primate: [monkey, ape, lemur]
  monkey: [baboon, macaque]
  ape: [gorilla, chimpanzee = chimp, orangutan]
  big cat: [lion, tiger, leopard, cheetah, jaguar: a wild jaguar animal, cougar = puma: a mountain lion]
  marsupial: [kangaroo, koala, wombat, opossum = possum, wallaby]
  whale: [orca = killer whale, humpback]
  other: [
    animal, pet, livestock, wildlife, herd, flock, swarm, shoal, cub: a young cub, predator: a predatory animal,
    dinosaur, fossil: a fossil in rock
    ]

birds (thing):
  bird: [waterbird, landbird, chick: a fluffy baby bird]
  waterbird: [seabird, wading bird = shorebird, duck, goose, swan, grebe, loon: a loon bird, coot: a coot bird]
  seabird: [gull = seagull, tern, albatross, pelican, cormorant, puffin, penguin, gannet]
  wading bird: [heron, egret, stork, flamingo, ibis, sandpiper]
  duck: [mallard, duckling]
  landbird: [
    songbird, bird of prey = raptor, parrot, pigeon = dove, woodpecker, hummingbird, kingfisher, toucan, cuckoo,
    chicken: a live chicken, turkey: a turkey bird, pheasant, quail, peacock, ostrich, emu
    ]
  songbird: [
    sparrow, finch, robin: a robin bird, wren, warbler, thrush, blackbird, starling, swallow: a swallow bird,
    jay: a jay bird, magpie, crow = raven, cardinal: a cardinal bird, chickadee, oriole
    ]
  bird of prey: [eagle, hawk: a hawk bird, falcon, owl, vulture]
  parrot: [macaw, cockatoo, budgerigar = parakeet]
  chicken: [hen, rooster = cockerel]

other animals (thing):
  fish: [
    shark, stingray = ray, eel, salmon, trout, carp = koi, goldfish, clownfish, tropical fish, tuna, catfish, seahorse,
    pufferfish, flounder, sardine, swordfish
    ]
  reptile: [snake = serpent, lizard, turtle, tortoise, crocodile, alligator]
  snake: [cobra: a cobra snake, python: a python snake, rattlesnake]
  lizard: [gecko, iguana, chameleon]
  amphibian: [frog, salamander, newt]
  frog: [toad, tree frog, bullfrog, tadpole]
  insect: [
    butterfly, moth, bee, wasp = hornet, ant, beetle: a beetle insect, housefly, mosquito, dragonfly,
    grasshopper = locust, cricket: a cricket insect, cockroach, praying mantis, caterpillar, cicada, aphid, termite,
    stick insect, larva = maggot
    ]
  bee: [bumblebee, honeybee]
  beetle: [ladybird = ladybug, weevil]
  arachnid: [spider, scorpion, tick: a tick parasite]
  spider: [tarantula]
  crustacean: [crab, lobster, shrimp = prawn, crayfish, barnacles, woodlouse]
  mollusc: [snail, slug: a garden slug, octopus, squid, clam, mussel, oyster, scallop]
  animal: [jellyfish, starfish, sea urchin, sea anemone, coral: sea coral, worm, centipede = millipede, plankton]

things kept with animals (setting):
  other: [
    collar: a pet's collar, leash, saddle, bridle, cage, nest: a nest of twigs, bird feeder, hay, aquarium,
    net: a mesh net, harness: an animal harness, reins, stirrup, horseshoe, kennel, hutch, coop, beehive, birdhouse,
    birdbath, perch: a wooden perch, trough, pet bed, pet bowl, chew toy, scratching post, litter tray, ear tag,
    cowbell, terrarium, burrow, anthill, spider web, cocoon, honeycomb, seashell, enclosure: an animal enclosure,
    show jump, fishing rod, fish hook, bait: fishing bait, lobster pot
    ]
