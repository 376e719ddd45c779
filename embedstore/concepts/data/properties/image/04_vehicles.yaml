# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  vehicle: ""
  boat = watercraft = vessel: hull, deck, prow, floating, pointed bow, white hull, waterline, cabin on deck, afloat | water, sea, harbour, wake, waves
  aircraft: flying, cockpit | sky, clouds
  spacecraft, satellite, space station: solar panel, metallic, aerial | outer space
  rocket, missile, space shuttle: nose cone, exhaust plume, tall white cylinder, tail fins, lifting off, smoke trail, slender pointed fuselage, fiery exhaust, side boosters, pointing straight up, billowing launch smoke, column of flame, vertical white tube, climbing into the sky, stacked stages, pointed tip | launch pad, sky, launch tower

vehicle:
  car = automobile = motorcar, sedan, hatchback, coupe, station wagon, minivan, limousine: wheels, headlights, windscreen, bonnet, bumper, grille, side mirror, glossy paintwork, alloy wheels, number plate, low roofline, four doors, sleek metal body, sloping windscreen, chrome grille and headlights, rear window and boot, tail lights, shiny hubcaps, low curved roof, red paintwork, parked, tinted side windows, maybe red paint, maybe blue paint, maybe white paint, maybe black paint, maybe yellow paint, maybe green paint, maybe silver paint | road, car park, street
  truck = lorry, semi trailer, trailer truck, moving van: driver's cab, large wheels, trailer, cargo, many wheels, boxy, tall grille, chassis, mudguard, tall flat-fronted cab, big box body, long cargo trailer, heavy double tyres, several axles, exhaust stack, company lettering on the side, large side mirrors, heavy steel bumper, hauling a load | road, motorway
  van, minibus, camper van = motorhome = recreational vehicle, caravan: boxy, sliding door, wheels, windscreen, high roof | road
  ambulance: flashing lights, boxy, red cross, reflective stripes, wheels | street
  bus, coach, trolleybus: rows of windows, long boxy body, destination sign, large windscreen, folding doors, large wheels, livery, long row of passenger windows, flat front with a big windscreen, route number, long flat roof, passenger doors, adverts on the side, two decks, high sides, big black tyres | bus stop, street, passenger
  bicycle = bike, mountain bike, tandem, tricycle, unicycle: spokes, two wheels, handlebars, pedals, drive chain, thin tubular frame, narrow seat, thin spoked wheels, triangular frame, drop handlebars, chain and sprockets, thin tyres, slim saddle, crossbar, painted metal tubing, leaning upright | cycle lane, cyclist
  motorcycle = motorbike, moped, scooter: two wheels, handlebars, fuel tank, exhaust pipe, engine, chrome, kickstand, chrome engine, front forks, round headlamp, fat tyres, long leather seat, fairing, leaning on a stand, glossy painted tank, disc brakes, low heavy frame | crash helmet, road
  train, locomotive, railway carriage, freight car, subway, metro: long line of carriages, rows of windows, steel wheels, livery, driver's cab, coupled carriages, engine at the front, streamlined nose, bogies on rails, freight wagons, stretching down the track, parallel steel rails, approaching head on | rails, platform, railway station, overhead wires, gravel track bed
  tram = streetcar: pantograph, rows of windows, destination sign, livery, single carriage on street rails, pole to an overhead wire, narrow front with a headlamp, red and cream paint, articulated body, passenger doors, rounded front end, yellow paintwork, tall narrow body, roof-mounted collector | rails, overhead wires, street, rails set in a street
  tractor, harvester, thresher: large rear wheels, tyre tread, driver's cab, upright exhaust stack, green paint, red paint, huge treaded rear tyres, small front wheels, narrow bonnet, open driver's seat, yellow wheel rims, deep-lugged tyres, red bodywork, high seat | field, farm
  excavator = digger, bulldozer, loader, road roller, snowplough = snowplow: caterpillar tracks, hydraulic arm, loader bucket, yellow paint | building site
  crane (machine): lattice boom, hook, cable, tall | building site, sky
  forklift: lifting forks, safety cage, small wheels | pallet, warehouse
  tank (vehicle), armoured vehicle, half track: gun turret, caterpillar tracks, long gun barrel, armour plating, camouflage, olive green, rotating turret with a cannon, row of road wheels, sloped armour, low armoured hull, khaki paint, hatch, sand-coloured paint, heavy steel plating, squat and wide | muddy ground
  lawn mower = mower: small wheels, long push handle, grass catcher, engine, cutting deck, low red deck on small wheels, folding handlebar, grass bag, small petrol engine, ride-on seat, cutting grass, red metal housing, green and yellow paint, four chunky wheels, rotary blade | lawn
  golf cart, go kart, quad bike, snowmobile: open seat, steering wheel, small wheels
  cart, carriage, wagon, rickshaw, oxcart, wheelbarrow: spoked wheels, wooden shafts, open seat | dirt road
  sledge = sled, bobsled, dogsled: runners | snow
  pram = stroller, wheelchair, shopping cart = shopping trolley: small wheels, push handle, metal frame
car:
  sports car, racing car = race car = racer, convertible: low sleek body, spoiler, racing stripes, not four doors | racetrack
  suv, jeep: high ground clearance, large wheels, spare wheel, roof rack, boxy, not low roofline | dirt track
  taxi = cab: yellow paint, roof sign
  police car, police van: flashing lights, livery
truck:
  pickup truck = pickup: open cargo bed, tailgate, bonnet, bumper, chrome trim, not trailer, not many wheels, short cab with an open bed, raised suspension, chunky tyres, long bonnet, two doors, wide chrome grille, not cargo, flat load bed, high ground clearance, square bonnet, red paintwork, off-road tyres, not big box body, not long cargo trailer, not several axles, not tall flat-fronted cab, not heavy double tyres, not exhaust stack, not company lettering on the side
  fire engine = fire truck: red paint, ladder, flashing lights, hose, not trailer
  garbage truck, dump truck, tow truck, cement mixer, tanker truck: hydraulic arm, tipping body, not trailer
bus:
  school bus: yellow paint, black stripes
train:
  steam locomotive = steam train: smoke, boiler, chimney, black paint
  bullet train = high speed train: streamlined, long pointed nose, white paint
boat:
  ship, ferry, liner, cruise ship: funnel, mast, porthole, tall superstructure, stern, anchor, huge, long steel hull, stacked decks, bow cutting through waves, rows of portholes, radar mast, black and red hull, bridge tower, steaming ahead | dock, open water, horizon
  container ship = cargo ship, oil tanker, barge: shipping containers, long flat deck, huge | dock
  warship, aircraft carrier, destroyer, submarine: grey hull, gun turret, radar mast
  sailboat = sailing boat, yacht, schooner, catamaran, trimaran, yawl: sail, mast, rigging | marina
  speedboat = motorboat, jet ski, lifeboat, fireboat, tugboat, fishing boat: outboard motor, spray, small cabin
  canoe, kayak, rowing boat = rowboat, raft, gondola, dinghy: paddle, oars, narrow hull, not deck | river, lake
aircraft:
  airplane = aeroplane = plane, airliner, jet: fuselage, swept wings, tail fin, jet engine, landing gear, nose cone, propeller, winglet, taking off, long white fuselage, engines under the wings, row of cabin windows, tall tail with a logo, cockpit windows, fixed wings, banking in the air, grey metal wings, climbing steeply, taxiing | runway, airport, contrail
  fighter jet = warplane: swept wings, nose cone, tail fin, grey paint, missile | runway
  biplane, glider, seaplane: long straight wings, propeller, fuselage | airfield
  helicopter: rotor blades, tail boom, landing skids, hovering | helipad
  drone: four rotors, hovering, camera, not cockpit
  hot air balloon, airship, parachute: colourful canopy, floating, ropes, not cockpit
