# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  plant: leaves, stem, green
  tree: tree trunk, branches, bark, leaves, treetops | sky, grass
  flower = blossom: petals, stem, stamens, bud, maybe red petals, maybe pink petals, maybe white petals, maybe yellow petals, maybe orange petals, maybe purple petals, maybe blue petals | green leaves, garden
  mushroom = fungus = toadstool, agaric, bolete, stinkhorn, earthstar, chanterelle, morel: domed cap, pale stalk, gills under a cap, white spots, fleshy, cap on a stalk, brown cap, red cap with white spots, thick white stem, umbrella shape, cluster of caps, sprouting from the ground, maybe red cap, maybe brown cap, maybe white cap, maybe yellow cap, maybe orange cap, maybe grey cap | forest floor, moss, leaf litter
  food = dish = meal: "| plate, table"
  fruit: ripe, juicy, smooth peel, maybe red peel, maybe green peel, maybe yellow peel, maybe orange peel, maybe purple peel, maybe brown peel | bowl
  vegetable: fresh and raw | chopping board
  nut, peanut, almond, walnut, hazelnut, chestnut, pistachio, cashew, buckeye: hard brown shell, oval, kernel, pile
  drink = beverage: liquid, drinking glass | table
  diseased leaf = leaf disease, blight, leaf spot, leaf rust, mildew, leaf mould = leaf mold, black rot, leaf scorch, mosaic virus, apple scab: brown spots, yellowing leaves, dry curled edges, dark lesions, powdery coating, leaf veins, wilted
  healthy leaf = leaf: even green colour, leaf veins, smooth edges, glossy leaves

plant:
  grass, lawn, wheat, barley, rice plant, reed, bamboo, sugar cane: narrow leaves, thin stalks, seed head | field
  bush = shrub, hedge, weed, herb, ivy, vine, nettle, clover: dense foliage, small leaves, twigs | garden
  potted plant = houseplant = pottedplant: flowerpot, green leaves, broad leaves, soil, leaves rising from a pot, terracotta pot, trailing stems | windowsill, indoors
  fern: feathery fronds | forest floor
  cactus, succulent, aloe, agave: cactus spines, fleshy, ribbed | desert, flowerpot
  moss, lichen, algae, seaweed: green mat, fuzzy, not stem, not leaves | rocks
  seedling = sprout: pair of small leaves, tiny | soil
tree:
  oak: broad rounded crown, thick trunk, lobed leaves, gnarled, dense green foliage, spreading branches, massive spreading canopy, wide crown on a short trunk, twisting limbs, dark green canopy, standing alone, rough furrowed bark, broad green dome of leaves, stout branches, casting wide shade | field
  maple: red leaves, autumn leaves, lobed leaves, orange foliage, rounded crown, fiery red canopy, orange and gold crown, five-pointed leaves, crimson foliage, oval crown, yellow autumn foliage, blazing autumn colour, dense rounded canopy, slim grey trunk, golden leaves | park
  willow: drooping branches, narrow leaves, hanging foliage, light green, long trailing branches, curtain of hanging leaves, weeping crown, pale green cascading foliage, branches sweeping the ground, soft drooping outline, yellow-green leaves, fountain-like shape, thin swaying twigs | riverbank, pond
  palm: palm fronds, tall bare trunk, coconut, not branches, crown of arching fronds, slender ringed trunk, fan-shaped leaves, leaning trunk, spiky silhouette, feathery crown, tall thin stem, drooping fronds, starburst of leaves, swaying | beach, tropics, blue sky
  pine, conifer, fir, spruce, cedar, cypress, larch, redwood: pine needles, conical, dark green, straight trunk, not leaves, evergreen needles, tiers of dark boughs, tall pointed crown, tall straight bare trunk, tufts of needles, triangular silhouette, cone-shaped crown, deep green needles, spiky top, layered branches | mountains, snow
  birch, aspen, poplar: white bark, slender trunk, yellow leaves
  beech, elm, ash (tree), sycamore, lime tree, eucalyptus, acacia, baobab, olive tree: rounded crown, green leaves
  christmas tree: pine needles, baubles, fairy lights, conical | gift
flower:
  rose: layered petals, red petals, pink petals, thorns, tight spiral bloom, swirl of velvety petals, deep red bloom, furled bud, thorny stem, serrated leaves, soft pink bloom, curled petal edges, densely packed petals, crimson bloom, ruffled petals | bouquet
  tulip, crocus: cup-shaped bloom, upright stem, long smooth leaves, red petals, yellow petals, closed goblet of petals, single bloom on a straight stem, broad blade-like leaves, smooth upright petals, rows of bright blooms, egg-shaped bud, upright cups of colour, pink petals, pointed petal tips | flower bed
  daisy, chamomile, aster, cosmos, gerbera: white petals, yellow centre, narrow radiating petals | meadow
  sunflower, black eyed susan, coneflower: yellow petals, large dark centre, tall stem, seed head, narrow radiating petals, ring of yellow petals, brown seed disc, big yellow bloom, broad rough leaves, thick green stalk, golden rays, round brown centre, facing the sun, bright yellow, drooping heavy head | field, blue sky
  dandelion, coltsfoot, buttercup, marigold, cowslip: yellow petals, fluffy seed head | lawn
  orchid, lady's slipper: lip-shaped petal, arching spray of blooms, purple petals, pink petals, white petals, waxy, speckled, magenta lip, five flat spreading petals, spotted throat, exotic symmetrical bloom, slender arching stem, white and purple bloom, waxy petals, moth-shaped bloom, veined pink petals, frilled lip, blooms along a spike
  poppy, anemone: red petals, papery petals, black centre, thin hairy stem, orange petals, crinkled scarlet petals, bowl-shaped red bloom, dark ring of stamens, round seed pod, silky orange petals, drooping hairy bud, vivid scarlet, wiry stalk, cupped silky petals | meadow, field
  lily, amaryllis, hibiscus, petunia, morning glory, azalea: trumpet-shaped bloom, long stamens, pink petals
  daffodil, narcissus: yellow petals, trumpet-shaped bloom, narrow leaves
  iris, violet, pansy: purple petals, drooping petals, yellow markings
  lavender, bluebell, foxglove, hyacinth, lupin, snapdragon, snowdrop: spike of small blooms, purple petals, bell-shaped
  lotus, water lily: pink petals, pointed petals | lily pads, pond
  carnation, peony, dahlia, chrysanthemum, camellia, hydrangea, geranium: layered petals, frilly, pink petals
  magnolia, cherry blossom, frangipani, jasmine: white petals, pale pink | branches
  thistle: spiky, purple tuft
fruit:
  apple, granny smith: round, shiny red skin, green skin, short stalk, dimple at the top, round with a dimpled top, red and yellow streaks, glossy red peel, waxy green peel, stalk with a leaf, crisp, whole and unpeeled, plump and heart-shaped, pale flesh
  pear, quince: tapered neck, bulbous base, yellow-green skin, short stalk, speckled, teardrop shape, narrow top and round bottom, long curved stalk, freckled green peel, golden russet skin, yellow skin, pale green skin, standing upright, bell shape
  orange (fruit), tangerine, mandarin, clementine, grapefruit, citrus: dimpled peel, round, juicy segments, rind, white pith, sliced, not smooth peel, bright orange peel, pitted rind, round and orange, glistening pulp, cut in half, peeled wedges, bright orange colour, glossy pores
  lemon, lime: dimpled peel, oval, yellow, juicy segments, sliced, not smooth peel
  banana, plantain: yellow peel, curved, bunch, brown spots, not juicy, long yellow curve, tapered dark tip, half peeled
  peach, apricot, nectarine: fuzzy peel, round, orange and red blush, stone in the middle
  plum, cherry: dark red, shiny, round, thin stalk
  grape, blueberry, currant, cranberry, olive: cluster, small and round, purple, waxy | vine
  strawberry, raspberry, blackberry: red, tiny seeds, green leafy cap, bumpy, not smooth peel
  watermelon, melon, cantaloupe: rind, red flesh, seeds, striped skin, sliced
  pineapple, jackfruit, durian, custard apple, lychee: spiky, rough skin, yellow flesh, not smooth peel
  mango, papaya, guava, persimmon: oval, orange flesh, sliced
  kiwi (fruit), fig, pomegranate, passion fruit: seeds, cut in half, red flesh, green flesh
  coconut: hairy brown husk, white flesh, not smooth peel
  avocado: green flesh, large stone in the middle, dark bumpy skin, not juicy
vegetable:
  tomato: shiny red skin, round, green stalk, seeds
  pepper = bell pepper = sweet pepper = capsicum: glossy skin, thick green stalk, lobed shape, bright red, yellow, green, hollow, waxy, glossy red and green skin, blocky lobes, curved green stem, bright yellow skin, hollow with white seeds, deep creases, shiny red flesh, stubby green cap, bulging shoulders, smooth waxy surface
  chilli = chili, jalapeno: long and thin, bright red, glossy skin, tapered
  potato, sweet potato, yam, ginger: brown skin, knobbly, oval | soil
  carrot, parsnip: orange, tapered, leafy top
  onion, garlic, shallot, leek: papery skin, bulb, layered
  cabbage, lettuce, spinach, kale, chard: green leaves, leaf veins, layered, crinkled leaves
  broccoli, cauliflower: florets, thick stalk, bumpy, green
  cucumber, courgette = zucchini: long, dark green, cylindrical, sliced
  aubergine = eggplant: glossy purple skin, green stalk
  pumpkin, squash, gourd: ribbed, orange, thick stalk
  corn = sweetcorn = maize: rows of yellow kernels, husk, cob
  pea, bean, asparagus, celery, okra, artichoke, soybean: green, seed pod, long and thin
  radish, beetroot, turnip: round root, leafy top, dark red
food:
  bread, baguette, loaf, bread roll, toast, bagel, pretzel, garlic bread, naan: golden crust, crumbs, flour dusting, sliced
  pastry, croissant, baklava, strudel, cannoli, churro, beignet: flaky, golden crust, powdered sugar, layered
  cake, cupcake, muffin, cheesecake, tiramisu, brownie, trifle: icing, sponge layers, whipped cream, sprinkles, wedge | candle, fork
  pie, tart, quiche, potpie, bread pudding: golden crust, crimped edge, filling, wedge
  doughnut = donut: ring-shaped, glaze, sprinkles, icing
  biscuit = cookie, cracker, macaron: round, crumbs, chocolate chips, stacked
  ice cream, frozen yogurt, sorbet, ice lolly: scoop, wafer cone, creamy, melted, swirls
  dessert, pudding, mousse, panna cotta, creme brulee, custard, yoghurt = yogurt: creamy, berries, caramel top, small pot | spoon
  chocolate, candy = sweets, lollipop: glossy, wrapper, colourful, dark brown
  pancake, waffle, french toast, crepe: golden brown, syrup, stacked, butter, berries
  pizza: melted cheese, tomato sauce, crust, round, triangular slices, toppings
  sandwich, club sandwich, lobster roll, bruschetta: sliced bread, layered filling, lettuce, cut in half
  hamburger = burger = cheeseburger: sesame bun, meat patty, melted cheese, lettuce | french fries
  hot dog = hotdog: long bun, sausage, mustard, ketchup
  taco, burrito, quesadilla, nachos, wrap, enchilada: tortilla, salsa, minced meat, melted cheese
  pasta, spaghetti, lasagne = lasagna, ravioli, macaroni, gnocchi, carbonara, bolognese, macaroni and cheese: tomato sauce, grated cheese, tangled strands, creamy, herbs
  noodles, ramen, pho, pad thai: tangled strands, broth, spring onion | bowl, chopsticks
  rice, risotto, paella, biryani, bibimbap, couscous: grains, chopped vegetables | bowl
  soup, chowder, bisque, consomme, stew, curry, hot pot: broth, creamy, garnish, chunks in sauce | bowl, spoon
  salad, coleslaw, edamame, ceviche: green leaves, chopped vegetables, dressing, tomato | bowl
  meat, steak, filet mignon, prime rib, pork chop, ribs, meat loaf, bacon, sausage, ham, kebab, peking duck: grill marks, seared crust, pink centre, glaze, bone, sliced
  carpaccio, tartare: raw meat, thin slices, garnish
  fried food, fried chicken, chicken wings, calamari, onion rings, fish and chips, falafel, samosa, spring roll, crab cake, takoyaki: batter, golden brown, crispy coating, dipping sauce
  french fries = chips, crisps, poutine: golden sticks, pile, salt, ketchup
  dumpling, gyoza: pleated dough, dipping sauce | bamboo steamer
  sushi, sashimi: raw fish slices, white rice, seaweed wrap | chopsticks, soy sauce
  egg, omelette, eggs benedict, deviled eggs: egg yolk, oval, yellow, white
  cheese, butter: wedge, pale yellow, rind, holes
  hummus, guacamole, mashed potato, porridge, dip, sauce: creamy, swirls, garnish | bowl
drink:
  coffee, espresso, cappuccino, latte, tea: cup, saucer, froth, dark brown, steam, not drinking glass | cafe
  beer: froth, amber colour, bubbles | pub
  wine, champagne: wine glass, dark red, bubbles | wine bottle
  juice, cocktail, smoothie, lemonade, soda, milkshake, milk, eggnog: drinking straw, ice cubes, fruit slice, colourful
