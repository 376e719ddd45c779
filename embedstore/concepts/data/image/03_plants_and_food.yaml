# Model-written. The format is described in embedstore/concepts/text/lexicon.py.

parts of plants (part):
  leaves: [
    autumn leaves, green leaves, red leaves, yellow leaves, fallen leaves, broad leaves, narrow leaves, lobed leaves,
    glossy leaves, variegated leaves, palm fronds, lily pads
    ]
  petals: [
    red petals, pink petals, white petals, yellow petals, purple petals, orange petals, blue petals, layered petals
    ]
  branches: [bare branches, drooping branches, twigs]
  other: [
    leaves = foliage, petals, stem: a plant stem, branches, tree trunk, bark: tree bark, roots, thorns, pine needles,
    seeds, berries, blossom, moss, bud: a flower bud, stamens, pollen, seed pod, seed head, pine cone, acorn, catkins,
    tendrils, sprout = seedling, tree stump, treetops = tree canopy, tree rings, fallen log, husk, rind, flower bulb,
    mushroom cap, cactus spines, leaf veins, leaf spots, blight: blight on a plant, mildew, yellowing leaves
    ]

plants (thing):
  plant: [
    tree, bush = shrub, flowers, grass, potted plant = houseplant, fern, cactus, succulent, vine, ivy: ivy leaves,
    reeds, hedge, weeds, clover, heather: heather plants, nettles, brambles, seaweed = kelp, algae, herbs, crops,
    bonsai, topiary, duckweed
    ]
  tree: [
    conifer = evergreen, oak = oak tree, maple = maple tree, birch, willow = willow tree, palm tree, beech, poplar,
    eucalyptus, acacia, baobab, mangrove, olive tree, fruit tree, dead tree, sapling, christmas tree, lone tree
    ]
  conifer: [pine = pine tree, spruce = fir, cypress, redwood]
  flowers: [
    rose, tulip, daisy, sunflower, lily, orchid, poppy, daffodil, iris: an iris flower, lavender, dandelion,
    lotus: a lotus flower, water lily, hibiscus, carnation, chrysanthemum, peony, hydrangea, pansy, marigold, bluebells,
    thistle, magnolia, cherry blossom, wildflowers, bouquet, crocus, geranium
    ]
  grass: [tall grass, dry grass, lawn]
  crops: [wheat, barley, maize field = cornfield, sugar cane, rapeseed, cotton plant, tea plants]
  fungus: [mushroom, lichen, bracket fungus]
  mushroom: [toadstool]
  other: [plant = vegetation, fungus, undergrowth, wreath, garland, flower bed, hay bale, compost]

fruit and vegetables (thing):
  food: [fruit, vegetables, nuts]
  fruit: [
    apple: an apple fruit, pear, banana, citrus fruit, peach, plum, apricot, cherry, grapes, strawberry, raspberry,
    blueberry, blackberry: blackberry fruit, melon, pineapple, mango, papaya, kiwi fruit, pomegranate, fig, coconut,
    avocado, olives, raisins, dates: dried dates
    ]
  citrus fruit: [lemon, lime: a lime fruit, grapefruit, tangerine = mandarin]
  melon: [watermelon]
  vegetables: [
    tomato, potato, sweet potato, carrot, onion, garlic, leek, cabbage, lettuce, spinach, kale, broccoli, cauliflower,
    cucumber, courgette = zucchini, aubergine = eggplant, bell pepper = sweet pepper = capsicum, chilli = chili,
    pumpkin, gourd, sweetcorn = corn, peas, green beans, asparagus, celery, radish, beetroot, turnip, artichoke,
    ginger root, beans, lentils
    ]
  nuts: [peanut, almond, walnut, hazelnut, chestnut, pistachio]

dishes (thing):
  food: [
    bread, meat, cake, dessert, seafood, pasta, noodles, rice, soup, stew, curry: a curry dish, salad, sandwich, pizza,
    taco, burrito, dumplings, spring roll, kebab, omelette, egg, cheese, butter, yoghurt = yogurt, cereal,
    porridge = oatmeal, pancakes, waffle, french fries, crisps = potato chips, popcorn, pretzel,
    crackers: savoury crackers, nachos, hummus, tofu, pickles, mashed potato, paella, risotto, stir-fry, casserole,
    quiche, falafel, sauce, jam: fruit jam, honey: golden honey in a jar, syrup, spices, flour, dough: raw dough, sugar,
    salt, grains, fast food, fried food, canned food, breakfast, buffet
    ]
  bread: [baguette, toast: a slice of toast, bagel, bread roll, flatbread, croissant]
  meat: [
    steak, bacon, ham, sausage, salami, roast chicken, spare ribs, meatballs, minced meat, raw meat,
    drumstick: a fried drumstick
    ]
  cake: [cupcake, cheesecake, birthday cake, wedding cake, brownie, muffin]
  dessert: [
    ice cream, pie, tart: a fruit tart, doughnut = donut, biscuit = cookie, chocolate, sweets = candy, lollipop,
    pudding, jelly: a jelly dessert, macaron, pastry, marshmallow
    ]
  seafood: [sushi, sashimi, fish fillet, caviar]
  pasta: [spaghetti, lasagne, ravioli, macaroni]
  noodles: [ramen]
  sandwich: [hamburger = burger, hot dog: a frankfurter in a bun, tortilla wrap]
  egg: [fried egg, boiled egg]
  sauce: [ketchup, mustard: mustard sauce, gravy, mayonnaise]
  drink: [coffee, tea, milk, juice, smoothie, soft drink = soda, beer, wine, cocktail, whisky, lemonade, milkshake]
  coffee: [espresso, cappuccino = latte]
  wine: [champagne]
  other: [
    food = meal, drink = beverage, icing = frosting, sprinkles, whipped cream, melted cheese, crust, crumbs, garnish,
    grill marks, batter: fried batter, egg yolk, ice cubes, froth, coffee beans, skewer, leftovers
    ]
