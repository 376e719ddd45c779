# Model-written. The format is described in embedstore/concepts/knowledge.py.

other:
  vehicle: ""
  boat = watercraft = vessel: hull, deck, prow, floating | water, sea, harbour, wake, waves
  aircraft: flying, cockpit | sky, clouds
  spacecraft, satellite, space station: solar panel, metallic, aerial | outer space
  rocket, missile, space shuttle: nose cone, exhaust plume, tall white cylinder, tail fins, lifting off, smoke trail | launch pad, sky

vehicle:
  car = automobile = motorcar, sedan, hatchback, coupe, station wagon, minivan, limousine: wheels, headlights, windscreen, bonnet, bumper, grille, side mirror, glossy paintwork, alloy wheels, number plate, low roofline, four doors | road, car park, street
  truck = lorry, semi trailer, trailer truck, moving van: driver's cab, large wheels, trailer, cargo, many wheels, boxy, tall grille, chassis, mudguard | road, motorway
  van, minibus, camper van = motorhome = recreational vehicle, caravan: boxy, sliding door, wheels, windscreen, high roof | road
  ambulance: flashing lights, boxy, red cross, reflective stripes, wheels | street
  bus, coach, trolleybus: rows of windows, long boxy body, destination sign, large windscreen, folding doors, large wheels, livery | bus stop, street, passenger
  bicycle = bike, mountain bike, tandem, tricycle, unicycle: spokes, two wheels, handlebars, pedals, drive chain, thin tubular frame, narrow seat | cycle lane, cyclist
  motorcycle = motorbike, moped, scooter: two wheels, handlebars, fuel tank, exhaust pipe, engine, chrome, kickstand | crash helmet, road
  train, locomotive, railway carriage, freight car, subway, metro: long line of carriages, rows of windows, steel wheels, livery, driver's cab | rails, platform, railway station, overhead wires
  tram = streetcar: pantograph, rows of windows, destination sign, livery | rails, overhead wires, street
  tractor, harvester, thresher: large rear wheels, tyre tread, driver's cab, upright exhaust stack, green paint, red paint | field, farm
  excavator = digger, bulldozer, loader, road roller, snowplough = snowplow: caterpillar tracks, hydraulic arm, loader bucket, yellow paint | building site
  crane (machine): lattice boom, hook, cable, tall | building site, sky
  forklift: lifting forks, safety cage, small wheels | pallet, warehouse
  tank (vehicle), armoured vehicle, half track: gun turret, caterpillar tracks, long gun barrel, armour plating, camouflage, olive green | muddy ground
  lawn mower = mower: small wheels, long push handle, grass catcher, engine, cutting deck | lawn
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
  pickup truck = pickup: open cargo bed, tailgate, bonnet, bumper, chrome trim, not trailer, not many wheels
  fire engine = fire truck: red paint, ladder, flashing lights, hose, not trailer
  garbage truck, dump truck, tow truck, cement mixer, tanker truck: hydraulic arm, tipping body, not trailer
bus:
  school bus: yellow paint, black stripes
train:
  steam locomotive = steam train: smoke, boiler, chimney, black paint
  bullet train = high speed train: streamlined, long pointed nose, white paint
boat:
  ship, ferry, liner, cruise ship: funnel, mast, porthole, tall superstructure, stern, anchor, huge | dock, open water, horizon
  container ship = cargo ship, oil tanker, barge: shipping containers, long flat deck, huge | dock
  warship, aircraft carrier, destroyer, submarine: grey hull, gun turret, radar mast
  sailboat = sailing boat, yacht, schooner, catamaran, trimaran, yawl: sail, mast, rigging | marina
  speedboat = motorboat, jet ski, lifeboat, fireboat, tugboat, fishing boat: outboard motor, spray, small cabin
  canoe, kayak, rowing boat = rowboat, raft, gondola, dinghy: paddle, oars, narrow hull, not deck | river, lake
aircraft:
  airplane = aeroplane = plane, airliner, jet: fuselage, swept wings, tail fin, jet engine, landing gear, nose cone, propeller, winglet, taking off | runway, airport, contrail
  fighter jet = warplane: swept wings, nose cone, tail fin, grey paint, missile | runway
  biplane, glider, seaplane: long straight wings, propeller, fuselage | airfield
  helicopter: rotor blades, tail boom, landing skids, hovering | helipad
  drone: four rotors, hovering, camera, not cockpit
  hot air balloon, airship, parachute: colourful canopy, floating, ropes, not cockpit
